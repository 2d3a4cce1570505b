#pragma once

#include <map>
#include <string>

#include "agent_link/line.h"
#include "agent_link/local_node.h"
#include "agent_link/messages.h"
#include "os/timers.h"

namespace heddle {

// The agent's end of one session. An agent has one at a time, and takes orders from no other.
class Uplink {
 public:
  // Says hello, and hangs up unless it is welcome within `patience`.
  Uplink(Timers& timers, LocalNode& node, std::string process, Duration patience,
         Wire<ToManager> wire);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;

  // May hang up.
  void receive(const ToAgent& message);
  void tell_ended(AttemptId id, const Outcome& outcome);
  void tell_condition();

  [[nodiscard]] bool is_welcome() const { return ping_every_ > Duration::zero(); }

 private:
  void take(const Pong& pong);
  void pass_input(const InputOrder& order);
  void ping();

  Timers& timers_;
  LocalNode& node_;
  Line<ToManager> line_;
  Duration ping_every_{};
  Subscription timer_;
  std::map<std::uint64_t, Subscription> inputs_;  // Those not yet answered, by ticket.
};

}  // namespace heddle
