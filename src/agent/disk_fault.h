#pragma once

#include <functional>
#include <string>

#include "base/error.h"
#include "os/timers.h"

namespace heddle {

// That the agent's folder, or the one for tasks' TMPDIRs, takes no more files, until a trial shows
// that it does again. No task can start meanwhile, and the manager must send them elsewhere.
class DiskFault {
 public:
  // Calls `on_change` from the event loop, before anything that is planned after note().
  DiskFault(Timers& timers, std::string folder, std::function<void()> on_change)
      : timers_(timers), folder_(std::move(folder)), on_change_(std::move(on_change)) {}

  // The agent's folder has refused a file.
  void note(const Error& error);
  // Notes a fault if `parent` has no room for a task's TMPDIR. It is cheap enough for every task.
  Result<> check_temp_room(const std::string& parent);
  // Empty while all is well.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  void begin(const std::string& folder, const Error& error, std::function<bool()> is_over);
  void try_later();

  Timers& timers_;
  std::string folder_;
  std::function<void()> on_change_;
  std::string trouble_;
  std::function<bool()> is_over_;
  Subscription next_step_;
};

}  // namespace heddle
