#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "os/event_loop.h"
#include "os/fd.h"

namespace heddle::yarn {

// What an agent knows of the leader's YARN side.
struct LeaderContact {
  std::string host;
  std::uint16_t port = 0;
  std::string page_key;  // See page_pass().

  bool operator==(const LeaderContact&) const = default;
};

// Nothing while the agent has no session.
using FindLeader = std::function<std::optional<LeaderContact>()>;

// Serves an agent's YARN port, until the subscription is dropped. Masters' calls are passed on to
// the leader, which alone can check their tokens. The leader's proxy is passed on to masters'
// pages.
[[nodiscard]] Subscription serve_node(EventLoop& loop, Fd listener, FindLeader find_leader);

}  // namespace heddle::yarn
