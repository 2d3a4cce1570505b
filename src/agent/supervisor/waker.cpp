#include "agent/supervisor/waker.h"

#include <csignal>
#include <utility>

#include "base/text.h"
#include "os/log.h"
#include "os/process_state.h"

namespace heddle {

bool Waker::wake(pid_t pid, std::string_view role) {
  constexpr int kRoundsOfPatience = 3;
  if (pid <= 0 || !is_process_stopped(pid)) return false;
  const int rounds = present_[pid] = last_[pid] + 1;
  if (rounds == 1) log_warning(compose("{} (pid {}) was stopped, and is told to go on", role, pid));
  ::kill(pid, SIGCONT);
  return rounds >= kRoundsOfPatience;
}

void Waker::end_round() { last_ = std::exchange(present_, {}); }

}  // namespace heddle
