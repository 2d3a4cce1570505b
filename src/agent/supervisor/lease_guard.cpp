#include "agent/supervisor/lease_guard.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "agent/supervisor/agent_files.h"
#include "agent/supervisor/launcher.h"
#include "base/text.h"
#include "os/event_loop.h"
#include "os/files.h"
#include "os/process.h"
#include "os/process_state.h"
#include "os/sockets.h"

namespace heddle {
namespace {

constexpr const char* kLeaseVariable = "LEASE_FILE";
constexpr int kGuardRoundMs = 500;

// Returns whether the attempt may still have a process.
bool guard_attempt(const std::string& path, const std::string& lease_file) {
  const Result<AttemptFile> file = AttemptFile::open(path);
  if (!file) return false;
  if (file->is_locked_by_another()) {
    const pid_t supervisor = file->read_progress().supervisor;
    if (supervisor > 0 && is_process_stopped(supervisor)) ::kill(supervisor, SIGCONT);
    return true;
  }
  if (file->read_progress().outcome) return false;
  // In a copy of a state folder, the files name the cgroups of the original.
  const Result<TaskOrder> order = file->read_order();
  if (!order || order->lease_file != lease_file) return false;
  const TaskCgroup cgroup(order->cgroup);
  if (cgroup.processes().empty()) return false;
  cgroup.kill_all(order->limits);
  return true;
}

bool guard_attempts(const std::string& lease_file) {
  const std::string folder = parent_of(lease_file);
  bool any_left = false;
  for (const std::string& name : list_folder(folder)) {
    if (!parse_attempt_id(name)) continue;
    any_left = guard_attempt(compose("{}/{}", folder, name), lease_file) || any_left;
  }
  return any_left;
}

}  // namespace

int run_lease_guard() {
  ::prctl(PR_SET_NAME, std::string(kLeaseGuardName).c_str());
  const std::string lease_file = environment_value(kLeaseVariable).value_or("");
  // A guard whose agent lives holds this lock, by which an earlier one knows that it may go.
  const Fd duty = open_file(lease_file, O_RDONLY | O_CREAT).value_or(Fd());
  ::flock(duty.get(), LOCK_SH);
  // An agent that renews the lease is well enough to do all this itself.
  for (pollfd agent{.fd = kHelperSocket, .events = POLLIN};
       ::poll(&agent, 1, kGuardRoundMs) <= 0;) {
    const Lease lease = read_lease(lease_file);
    if (lease.until - machine_uptime() <= lease.length / kLastOneIn) guard_attempts(lease_file);
  }
  ::flock(duty.get(), LOCK_UN);
  while (guard_attempts(lease_file) && (!duty || ::flock(duty.get(), LOCK_EX | LOCK_NB) == 0)) {
    ::flock(duty.get(), LOCK_UN);
    ::poll(nullptr, 0, kGuardRoundMs);
  }
  return 0;
}

Result<std::unique_ptr<LeaseGuard>> LeaseGuard::start(const std::string& lease_file) {
  auto [ours, theirs] = TRY(make_fd_sockets());
  const pid_t pid =
      TRY(spawn_helper(kLeaseGuardName, theirs, {compose("{}={}", kLeaseVariable, lease_file)}));
  return std::unique_ptr<LeaseGuard>(new LeaseGuard(pid, std::move(ours)));
}

void LeaseGuard::dismiss() const {
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

}  // namespace heddle
