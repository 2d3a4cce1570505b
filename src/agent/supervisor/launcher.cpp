#include "agent/supervisor/launcher.h"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "agent/supervisor/supervisor_line.h"
#include "base/text.h"
#include "os/files.h"
#include "os/process.h"
#include "os/programs.h"
#include "os/sockets.h"

namespace heddle {

static_assert(kDaemonProgramFd == kHelperSocket + 1);

Result<pid_t> spawn_helper(std::string_view name, const Fd& socket,
                           const std::vector<std::string>& environment) {
  const std::string program = TRY(client_program());
  sigset_t all;
  sigfillset(&all);
  SpawnPlan plan(POSIX_SPAWN_SETSID, all, all);
  posix_spawn_file_actions_adddup2(&plan.files, socket.get(), kHelperSocket);
  for (int standard = 0; standard < kHelperSocket; ++standard) {
    posix_spawn_file_actions_addopen(&plan.files, standard, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addopen(&plan.files, kDaemonProgramFd, kOwnProgram, O_PATH, 0);
  posix_spawn_file_actions_addchdir_np(&plan.files, "/");

  const pid_t pid = plan.start(program, {std::string(name)}, exec_array(environment).data(),
                               kDaemonProgramFd + 1);
  if (pid < 0) return fail(system_error("", compose("start a {}", name)));
  return pid;
}

int run_launcher() {
  ::prctl(PR_SET_NAME, std::string(kLauncherName).c_str());
  ::fcntl(kDaemonProgramFd, F_SETFD, FD_CLOEXEC);
  std::signal(SIGCHLD, SIG_IGN);  // Supervisors report through their files.
  while (Fd line = receive_fd(kHelperSocket)) {
    const pid_t pid = ::fork();
    if (pid == 0) {
      ::close(kHelperSocket);
      serve_line(line);
      ::_exit(0);
    }
    line.close();  // Before the answer: from then on, the lock must be the supervisor's alone.
    ::send(kHelperSocket, &pid, sizeof pid, MSG_NOSIGNAL);
  }
  return 0;
}

Result<std::unique_ptr<Launcher>> Launcher::start() {
  auto [ours, theirs] = TRY(make_fd_sockets());
  const pid_t pid = TRY(spawn_helper(kLauncherName, theirs));
  return std::unique_ptr<Launcher>(new Launcher(pid, std::move(ours)));
}

Launcher::~Launcher() {
  socket_.close();
  ::kill(pid_, SIGCONT);  // In case it is stopped.
  ::waitpid(pid_, nullptr, 0);
}

Result<> Launcher::send(const Fd& line) {
  if (send_fd(socket_.get(), line)) return {};
  return fail(system_error("", "reach the launcher"));
}

std::optional<pid_t> Launcher::receive() {
  pid_t pid = 0;
  if (::recv(socket_.get(), &pid, sizeof pid, 0) != sizeof pid) return std::nullopt;
  return pid;
}

}  // namespace heddle
