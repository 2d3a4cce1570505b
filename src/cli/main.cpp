#include <exception>

#include "agent/supervisor/launcher.h"
#include "api/wire/what_if.h"
#include "cli/args/command_line.h"
#include "cli/commands/mpi.h"
#include "cli/output.h"
#include "cli/what_if.h"
#include "yarn/node/helper.h"

namespace {

heddle::Result<int> run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 1 && arguments[0] == heddle::kMpiStandInFlag) {
    return heddle::run_mpi_stand_in();
  }
  if (arguments.size() == 2 && arguments[0] == heddle::kWhatIfFlag) {
    return heddle::run_what_if_helper(arguments[1]);
  }
  const heddle::Invocation invocation = TRY(heddle::parse_command_line(arguments));
  return invocation.command == nullptr ? 0 : invocation.command(invocation.options);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 1 && argv[0] == heddle::kLauncherName) return heddle::run_launcher();
  if (argc == 2 && argv[1] == heddle::yarn::kHelperFlag) return heddle::yarn::run_helper();
  const heddle::Result<int> status = run({argv + 1, argv + argc});
  if (!status) heddle::print_error(status.error());
  return status.value_or(heddle::kErrorStatus);
} catch (const std::exception& problem) {
  heddle::print_error({.cause = std::string("internal error: ") + problem.what(),
                       .remedy = "check that the daemon is of this version, then report it"});
  return heddle::kErrorStatus;
}
