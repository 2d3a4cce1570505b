#include "support/child.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>

#include "base/text.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/process.h"

namespace heddle::testing {
namespace {

std::string content_of(const Fd& file) {
  return read_file(compose("/proc/self/fd/{}", file.get())).value_or("");
}

Result<> execute(const Words& command, const ChildOptions& options) {
  if (!options.cgroup.empty()) {
    TRY(write_all(TRY(open_file(options.cgroup + "/cgroup.procs", O_WRONLY)).get(), "0",
                  options.cgroup));
  }
  ::dup2(TRY(open_file(options.input, O_RDONLY)).get(), STDIN_FILENO);
  if (options.user) TRY(become(*options.user));
  if (::chdir(options.folder.c_str()) != 0) return fail(system_error(options.folder, "enter"));
  ::unsetenv("HEDDLE_DIR");
  for (const auto& [name, value] : options.env) ::setenv(name.c_str(), value.c_str(), 1);
  ::execvp(command.at(0).c_str(), exec_array(command).data());
  return fail(system_error(command[0], "run"));
}

}  // namespace

Child::Child(const Words& command, const ChildOptions& options)
    : out_(::memfd_create("out", MFD_CLOEXEC)),
      err_(::memfd_create("err", MFD_CLOEXEC)),
      pid_(::fork()) {
  ensure(pid_ >= 0, "a test can fork");
  if (pid_ != 0) return;
  ::dup2(out_.get(), STDOUT_FILENO);
  ::dup2(err_.get(), STDERR_FILENO);
  std::ignore = write_all(STDERR_FILENO, describe(execute(command, options).error()), "");
  ::_exit(99);
}

Child::~Child() {
  if (status_) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

std::string Child::out() const { return content_of(out_); }
std::string Child::err() const { return content_of(err_); }
bool Child::has_ended() const { return status_ || !is_alive(pid_); }

void Child::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

Finished Child::wait() {
  if (int status = 0; !status_ && ::waitpid(pid_, &status, 0) == pid_) {
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return {.status = status_.value_or(-1), .out = out(), .err = err()};
}

Finished run(const Words& command, const ChildOptions& options) {
  return Child(command, options).wait();
}

bool is_alive(pid_t pid) {
  const std::string stat = read_file(compose("/proc/{}/stat", pid)).value_or("");
  return !stat.empty() && stat.at(stat.rfind(')') + 2) != 'Z';
}

}  // namespace heddle::testing
