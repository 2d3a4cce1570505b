#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <spawn.h>
#include <csignal>

#include "base/error.h"
#include "base/user.h"
#include "os/fd.h"

namespace heddle {

// A handle that names one process for good, and is readable once it has ended. Empty if it is gone.
Fd open_process(pid_t pid);
void signal_process(const Fd& process, int signal);

sigset_t signal_set(std::initializer_list<int> signals);
// Blocks the signals, and returns a descriptor that is readable when one is pending.
Fd catch_signals(std::initializer_list<int> signals);
// 0 if none is pending.
int take_signal(const Fd& signals);

// The value of one of this process's variables, unless it is unset or empty.
std::optional<std::string> environment_value(const char* name);

// The null-terminated array that exec takes. It points into `strings`.
std::vector<char*> exec_array(const std::vector<std::string>& strings);

// What waitpid() gave, as a shell would report it.
int shell_status(int wait_status);

// Owns what posix_spawn() is told. The caller adds the child's descriptors to `files`.
struct SpawnPlan {
  // The child starts with the signals `blocked` blocked, and those in `reset` at their defaults.
  SpawnPlan(int flags, const sigset_t& blocked, const sigset_t& reset);
  SpawnPlan(const SpawnPlan&) = delete;
  ~SpawnPlan();

  // -1 on failure, with the reason in errno.
  // The child closes every descriptor from `first_closed` on.
  pid_t start(const std::string& program, const std::vector<std::string>& arguments,
              char* const* environment, int first_closed);

  posix_spawn_file_actions_t files{};
  posix_spawnattr_t attributes{};
};

struct SpawnSetup {
  int input = -1;   // Each of the two is /dev/null if left out.
  int output = -1;  // Standard error too.
  bool keeps_stderr = false;
  int extra = -1;  // If given, it becomes descriptor 3.
};
// A child in a process group of its own, with no signal blocked and no other descriptor open. The
// program is sought on the PATH. The caller must reap it.
Result<pid_t> spawn(const std::vector<std::string>& command, const SpawnSetup& setup);

// The file that `name` means to a process in `workdir` with the PATH of `env`.
Result<std::string> find_program(const std::string& name, const std::string& workdir,
                                 const Environment& env);
// Its steps: where to look, the test of each place, and the error if none passes.
std::vector<std::string> places_of_program(const std::string& name, const std::string& workdir,
                                           const Environment& env);
bool is_program(const std::string& path);
Error missing_program(const std::string& name, const std::string& workdir,
                      const std::vector<std::string>& places);

// Start threads under one. They inherit it, and so leave every signal to the thread that waits.
class SignalBlock {
 public:
  SignalBlock() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalBlock(const SignalBlock&) = delete;
  ~SignalBlock() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace heddle
