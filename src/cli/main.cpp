// `heddle`: the commands that users type. Since it is small and quick to start, the daemons also
// run it as the tasks' supervisor and guard, as a container's first process, and for a replay.

#include "agent/supervisor/launcher.h"
#include "agent/supervisor/lease_guard.h"
#include "api/wire/what_if.h"
#include "cli/args/command_line.h"
#include "cli/commands/commands.h"
#include "os/console.h"
#include "os/programs.h"
#include "yarn/node/helper.h"

namespace heddle {
namespace {

Result<int> run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 1 && arguments[0] == yarn::kHelperFlag) return yarn::run_helper();
  if (arguments.size() == 1 && arguments[0] == kMpiStandInFlag) return run_mpi_stand_in();
  if (arguments.size() == 2 && arguments[0] == kWhatIfFlag) return run_what_if_helper(arguments[1]);

  const Invocation invocation = TRY(parse_command_line(arguments));
  if (invocation.command.empty()) return 0;
  if (const Command command = find_command(invocation.command)) return command(invocation.options);
  return fail(exec_daemon_program(arguments));
}

}  // namespace
}  // namespace heddle

int main(int argc, char** argv) {
  if (argc == 1 && argv[0] == heddle::kLauncherName) return heddle::run_launcher();
  if (argc == 1 && argv[0] == heddle::kLeaseGuardName) return heddle::run_lease_guard();
  return heddle::run_program(argc, argv, heddle::run);
}
