#include "agent/supervisor/task_process.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/text.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/process.h"
#include "os/programs.h"

namespace heddle {
namespace {

struct Pipe {
  Fd read;
  Fd write;
};

Result<Pipe> make_pipe(const User& writer) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail(system_error("", "make a pipe"));
  Pipe pipe{.read = Fd(ends[0]), .write = Fd(ends[1])};
  ::fcntl(pipe.read.get(), F_SETFL, O_NONBLOCK);
  // Opening /dev/stdout checks the pipe's owner.
  [[maybe_unused]] const int ignored =
      ::fchown(pipe.write.get(), writer.uid, static_cast<gid_t>(-1));
  return pipe;
}

// Undoes what the daemon set for itself.
void reset_inheritance(const TaskOrder& order) {
  const Fd score(::open("/proc/self/oom_score_adj", O_WRONLY));
  std::ignore = write_all(score.get(), order.first_to_lose_memory ? "1000" : "0", "");
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min(files.rlim_max, static_cast<rlim_t>(order.open_files));
  ::setrlimit(RLIMIT_NOFILE, &files);
  ::umask(static_cast<mode_t>(order.umask));
  const sigset_t none = signal_set({});
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

// What the child needs. After a fork each page that it touches is a fault, so this is made before.
struct Exec {
  explicit Exec(const TaskOrder& order)
      : places(places_of_program(order.command.at(0), order.workdir, order.env)),
        arguments(exec_array(order.command)) {
    variables.reserve(order.env.size());
    for (const auto& [name, value] : order.env) variables.push_back(compose("{}={}", name, value));
    environment = exec_array(variables);
  }

  std::vector<std::string> places;
  std::vector<char*> arguments;
  std::vector<std::string> variables;
  std::vector<char*> environment;
};

// Returns only on failure. The folder, PATH and the program are looked at with the user's rights.
Result<> execute(const TaskOrder& order, const Exec& exec, const CgroupEntrance& entrance) {
  TRY(entrance.finish_entering());
  ::setsid();
  reset_inheritance(order);
  if (!order.input.empty()) ::dup2(TRY(memory_file(order.input)).get(), STDIN_FILENO);
  TRY(become(order.user));
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // After become(), which would clear it.
  if (::chdir(order.workdir.c_str()) != 0) {
    Error error = system_error(quote(order.workdir), "enter the job's workdir");
    error.code = ErrorCode::kInvalid;
    return fail(error);
  }

  // Not execvp(), which would hand a file of unknown format to a shell.
  const std::string& name = order.command[0];
  if (name == kOwnProgram) ::fcntl(kDaemonProgramFd, F_SETFD, 0);
  const auto found = std::ranges::find_if(exec.places, is_program);
  if (found == exec.places.end()) return fail(missing_program(name, order.workdir, exec.places));
  const std::string& program = name.find('/') == std::string::npos ? *found : name;
  ::execve(program.c_str(), exec.arguments.data(), exec.environment.data());

  const int reason = errno;
  Error error = system_error(quote(program), "start the program", reason);
  if (reason == ENOEXEC) error.remedy = "begin a script with a line such as #!/bin/sh";
  if (reason == ENOENT) error.remedy = "check the interpreter on its #! line, and its line endings";
  if (reason == E2BIG) error.remedy = "pass less in arguments and environment";
  return fail(error);
}

}  // namespace

Result<TaskProcess> start_task_process(const TaskOrder& order, const TaskCgroup& cgroup) {
  Pipe out = TRY(make_pipe(order.user));
  Pipe err = TRY(make_pipe(order.user));
  Pipe complaint = TRY(make_pipe(order.user));
  const Exec exec(order);
  const CgroupEntrance entrance = TRY(cgroup.entrance());
  const pid_t pid = entrance.fork_inside();
  if (pid < 0) return fail(system_error("", "make a process"));
  if (pid == 0) {
    ::dup2(out.write.get(), STDOUT_FILENO);
    ::dup2(err.write.get(), STDERR_FILENO);
    const Error error = execute(order, exec, entrance).error();
    std::ignore = write_all(complaint.write.get(), describe(error), "");
    ::_exit(error.code == ErrorCode::kNotFound ? kNotFoundStatus : kCannotStartStatus);
  }
  return TaskProcess{.pid = pid,
                     .out = std::move(out.read),
                     .err = std::move(err.read),
                     .complaint = std::move(complaint.read)};
}

}  // namespace heddle
