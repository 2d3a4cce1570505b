// `heddle mpi`.
//
// mpirun would start every rank as its own child, and so under one task's limits. Here the gang's
// first task has it start stand-ins instead. Each hands the variables that make a process a rank to
// the task of that rank, which runs the program with them, and lasts as long as that program does.

#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <thread>

#include "agent/supervisor/task_process.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/process.h"
#include "os/programs.h"
#include "os/sockets.h"

namespace heddle {
namespace {

constexpr Duration kLookForRankEvery{10};

std::string inherited(const char* name) { return environment_value(name).value_or(""); }

std::string socket_of_rank(std::string_view rank) {
  return compose("heddle-mpi-{:x}-{}-{}-{}", std::hash<std::string>()(inherited("HEDDLE_DIR")),
                 inherited("HEDDLE_JOB"), inherited("HEDDLE_ATTEMPT"), rank);
}

bool is_own_user(const Fd& connection) {
  const Result<std::uint32_t> uid = uid_of_peer(connection.get());
  return uid && *uid == ::geteuid();
}

// The notice is meant for the program alone: the ranks need mpirun and the stand-ins while they
// save their work.
void ignore_notices() {
  sigset_t signals;
  sigfillset(&signals);
  sigdelset(&signals, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
}

Result<std::string> find_on_path(const std::string& name) {
  const std::string path = inherited("PATH");
  return find_program(name, ".", path.empty() ? Environment{} : Environment{{"PATH", path}});
}

// These two return only on failure.
Error become_program(const std::string& path, const std::vector<std::string>& command) {
  ::execv(path.c_str(), exec_array(command).data());
  return system_error(quote(path), "start the program");
}

Result<> become_rank(const std::string& path, const std::vector<std::string>& command) {
  const Fd listener = TRY(listen_abstract(socket_of_rank(inherited("HEDDLE_RANK"))));
  Fd stand_in;
  while (!stand_in || !is_own_user(stand_in)) {
    // Not close-on-exec: the end of this connection is how the stand-in learns of the program's.
    stand_in = Fd(::accept(listener.get(), nullptr, nullptr));
    if (!stand_in) return fail(system_error("", "hear from mpirun"));
  }
  const std::string variables = TRY(read_rest(stand_in, "mpirun's variables"));
  for (const std::string_view entry : split(variables, '\0')) {
    const std::size_t equals = entry.find('=');
    ::setenv(std::string(entry.substr(0, equals)).c_str(),
             std::string(entry.substr(equals + 1)).c_str(), /*replace=*/1);
  }
  return fail(become_program(path, command));
}

Error become_mpirun(const std::string& path) {
  ignore_notices();
  std::error_code unknown;
  // heddle has counted the room, and it is heddle that stops the gang when a rank fails.
  return become_program(
      path, {path, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--stdin", "none",
             "--mca", "orte_allowed_exit_without_sync", "1", "-n", inherited("HEDDLE_SIZE"),
             std::filesystem::read_symlink(kOwnProgram, unknown), std::string(kMpiStandInFlag)});
}

Result<> fork_to(const std::function<Error()>& become) {
  const pid_t pid = ::fork();
  if (pid < 0) return fail(system_error("", "make a process"));
  if (pid > 0) return {};
  print_error(become());
  ::_exit(kCannotStartStatus);
}

// The status of the first child that fails, or 0 once all have succeeded.
int wait_for_children() {
  for (int status = 0; ::wait(&status) > 0;) {
    if (status != 0) return shell_status(status);
  }
  return 0;
}

}  // namespace

Result<int> mpi_command(const Options& options) {
  const std::string rank = inherited("HEDDLE_RANK");
  if (rank.empty()) {
    return invalid("HEDDLE_RANK is not set, so this is not a task of a gang",
                   "write `heddle run --gang --count N -- heddle mpi -- PROGRAM...`");
  }
  const std::string program = TRY(find_on_path(options.command.at(0)));
  const auto run_rank = [&] { return become_rank(program, options.command).error(); };
  if (rank != "0") return fail(run_rank());

  Result<std::string> mpirun = find_on_path("mpirun");
  if (!mpirun) mpirun.error().remedy = "install Open MPI, and put it on the job's PATH";
  TRY(mpirun);
  TRY(fork_to([&] { return become_mpirun(*mpirun); }));
  TRY(fork_to(run_rank));
  ignore_notices();
  return wait_for_children();
}

Result<int> run_mpi_stand_in() {
  ignore_notices();
  const std::string name = socket_of_rank(inherited("OMPI_COMM_WORLD_RANK"));
  Result<Fd> task = connect_abstract(name);
  for (; !task; task = connect_abstract(name)) std::this_thread::sleep_for(kLookForRankEvery);
  if (!is_own_user(*task)) {
    return invalid("another user holds the socket " + quote(name), "submit the job again");
  }
  // The rest of a task's environment stays its own, its GPUs above all.
  std::string variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    for (const std::string_view prefix : {"OMPI_", "OPAL_", "ORTE_", "PMIX_"}) {
      if (std::string_view(*entry).starts_with(prefix)) variables.append(*entry).push_back('\0');
    }
  }
  TRY(write_all(task->get(), variables, name));
  ::shutdown(task->get(), SHUT_WR);
  TRY(read_rest(*task, name));
  return 0;
}

}  // namespace heddle
