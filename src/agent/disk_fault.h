#pragma once

#include <functional>
#include <string>

#include "base/error.h"
#include "os/timers.h"

namespace heddle {

// That the agent's folder takes no more files, from the first that it refuses until it takes a
// trial one. No task can start meanwhile, and the manager must send them elsewhere.
class DiskFault {
 public:
  // Calls `on_change` from the event loop, before anything that is planned after note().
  DiskFault(Timers& timers, std::string folder, std::function<void()> on_change)
      : timers_(timers), folder_(std::move(folder)), on_change_(std::move(on_change)) {}

  void note(const Error& error);
  // Empty while all is well.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  void try_later();

  Timers& timers_;
  std::string folder_;
  std::function<void()> on_change_;
  std::string trouble_;
  Subscription next_step_;
};

}  // namespace heddle
