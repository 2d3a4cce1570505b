#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "os/event_loop.h"

namespace heddle {

struct ChildResult {
  int status = 0;      // As a shell would report it.
  std::string output;  // The start of both streams.
};

struct ChildStreams {
  std::string_view input;
  std::size_t most_output = std::size_t{16} * 1024;
};

// Runs a command beside the loop, and calls once, never at once. The command's process group is
// killed when it ends, at the timeout, or when the subscription is dropped.
[[nodiscard]] Subscription run_child(EventLoop& loop, const std::vector<std::string>& command,
                                     Duration timeout,
                                     std::function<void(Result<ChildResult>)> done,
                                     const ChildStreams& streams = {});

// For a child of spawn() that serves the daemon. Dropping the subscription kills its process group.
[[nodiscard]] Subscription own_child(pid_t pid);

}  // namespace heddle
