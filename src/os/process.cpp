#include "os/process.h"

#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include <sys/wait.h>

#include "base/signals.h"
#include "base/text.h"
#include "os/files.h"
#include "os/programs.h"

namespace heddle {

Fd open_process(pid_t pid) { return Fd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))); }

void signal_process(const Fd& process, int signal) {
  ::syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0);
}

sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

Fd catch_signals(std::initializer_list<int> signals) {
  const sigset_t set = signal_set(signals);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  return Fd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

int take_signal(const Fd& signals) {
  signalfd_siginfo info{};
  return ::read(signals.get(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

std::optional<std::string> environment_value(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

std::vector<char*> exec_array(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> places_of_program(const std::string& name, const std::string& workdir,
                                           const Environment& env) {
  if (name.find('/') != std::string::npos) return {std::filesystem::path(workdir) / name};
  const std::string search = env.contains("PATH") ? env.at("PATH") : "/usr/local/bin:/usr/bin:/bin";
  std::vector<std::string> places;
  std::ranges::transform(split(search, ':'), std::back_inserter(places),
                         [&](std::string_view folder) -> std::string {
                           return std::filesystem::path(workdir) / folder / name;
                         });
  return places;
}

bool is_program(const std::string& path) {
  struct stat facts{};
  return ::stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) &&
         ::access(path.c_str(), X_OK) == 0;
}

Error missing_program(const std::string& name, const std::string& workdir,
                      const std::vector<std::string>& places) {
  if (const auto there = std::ranges::find_if(places, exists); there != places.end()) {
    return {.code = ErrorCode::kForbidden,
            .cause = quote(*there) + " is not a program that you may run",
            .remedy = "make it executable with chmod +x, or put its interpreter before it"};
  }
  const bool is_path = name.find('/') != std::string::npos;
  std::string remedy = is_path ? "check the path" : "check its name, or give its full path";
  if (!is_path && exists(workdir + "/" + name)) {
    remedy = "for the one in the job's folder, write " + quote("./" + name);
  } else if (name.find(' ') != std::string::npos) {
    remedy = "no shell splits the command, so give each argument on its own, or use sh -c";
  }
  return {.code = ErrorCode::kNotFound,
          .cause = compose("program {} was not found{}", quote(name), is_path ? "" : " in PATH"),
          .remedy = remedy};
}

Result<std::string> find_program(const std::string& name, const std::string& workdir,
                                 const Environment& env) {
  const std::vector<std::string> places = places_of_program(name, workdir, env);
  const auto found = std::ranges::find_if(places, is_program);
  if (found == places.end()) return fail(missing_program(name, workdir, places));
  return name.find('/') == std::string::npos ? *found : name;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? kSignalStatusBase + WTERMSIG(wait_status)
                                  : WEXITSTATUS(wait_status);
}

SpawnPlan::SpawnPlan(int flags, const sigset_t& blocked, const sigset_t& reset) {
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setsigdefault(&attributes, &reset);
  posix_spawnattr_setflags(
      &attributes, static_cast<short>(flags | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));
}

SpawnPlan::~SpawnPlan() {
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
}

pid_t SpawnPlan::start(const std::string& program, const std::vector<std::string>& arguments,
                       char* const* environment, int first_closed) {
  // A program that is named by its descriptor needs that one until exec closes it.
  const int kept = program.starts_with(kOwnDescriptors)
                       ? parse_number<int>(program.substr(kOwnDescriptors.size())).value_or(-1)
                       : -1;
  for (; first_closed <= kept; ++first_closed) {
    if (first_closed != kept) posix_spawn_file_actions_addclose(&files, first_closed);
  }
  posix_spawn_file_actions_addclosefrom_np(&files, first_closed);
  pid_t pid = 0;
  const int problem = ::posix_spawnp(&pid, program.c_str(), &files, &attributes,
                                     exec_array(arguments).data(), environment);
  errno = problem;
  return problem == 0 ? pid : -1;
}

Result<pid_t> spawn(const std::vector<std::string>& command, const SpawnSetup& setup) {
  const Fd nothing = TRY(open_file("/dev/null", O_RDWR));
  SpawnPlan plan(POSIX_SPAWN_SETPGROUP, signal_set({}), signal_set({SIGPIPE}));
  auto* const files = &plan.files;
  posix_spawn_file_actions_adddup2(files, setup.input < 0 ? nothing.get() : setup.input,
                                   STDIN_FILENO);
  posix_spawn_file_actions_adddup2(files, setup.output < 0 ? nothing.get() : setup.output,
                                   STDOUT_FILENO);
  if (!setup.keeps_stderr) posix_spawn_file_actions_adddup2(files, STDOUT_FILENO, STDERR_FILENO);
  int first_closed = STDERR_FILENO + 1;
  if (setup.extra >= 0) posix_spawn_file_actions_adddup2(files, setup.extra, first_closed++);
  const pid_t pid = plan.start(command.at(0), command, environ, first_closed);
  if (pid < 0) return fail(system_error(command[0], "run it"));
  return pid;
}

}  // namespace heddle
