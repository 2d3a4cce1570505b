#pragma once

#include <sys/types.h>

#include <map>
#include <string_view>

namespace heddle {

// Lets the agent's own processes go on when something has stopped them. While one is stopped, its
// task has no limits and cannot be cancelled, or no task starts.
class Waker {
 public:
  // Call for a process once in a round at most. Returns whether it has been found stopped in
  // several rounds in a row, as it is under a debugger.
  bool wake(pid_t pid, std::string_view role);
  [[nodiscard]] bool was_stopped(pid_t pid) const { return last_.contains(pid); }
  void end_round();

 private:
  std::map<pid_t, int> last_;  // In how many rounds each has been found stopped.
  std::map<pid_t, int> present_;
};

}  // namespace heddle
