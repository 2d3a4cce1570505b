// `heddled`: the daemons, and all else that needs large libraries. `heddle` runs it.

#include "base/text.h"
#include "cli/args/command_line.h"
#include "client/kerberos_errands.h"
#include "daemon/daemon.h"
#include "daemon/kerberos_errands.h"
#include "os/console.h"
#include "os/huge_pages.h"
#include "yarn/aggregate/uploader.h"
#include "yarn/delegation/renewer_process.h"
#include "yarn/localize/localizer.h"
#include "yarn/node/helper.h"
#include "yarn/sidecar/sidecar_start.h"

namespace heddle {
namespace {

Result<int> run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 1 && arguments[0] == yarn::kLocalizerFlag) return yarn::run_localizer();
  if (arguments.size() == 1 && arguments[0] == yarn::kUploaderFlag) return yarn::run_uploader();
  if (arguments.size() == 1 && arguments[0] == yarn::kSidecarFlag) return yarn::run_sidecar();
  if (!arguments.empty() && arguments[0] == yarn::kRenewerFlag) {
    return fail(yarn::become_renewer(arguments));
  }
  if (arguments.size() == 2 && arguments[0] == kTicketLoginFlag) {
    return run_ticket_login(arguments[1]);
  }
  if (arguments.size() == 2 && arguments[0] == kKerberosCheckFlag) {
    return run_kerberos_check(arguments[1]);
  }

  const auto [command, options] = TRY(parse_command_line(arguments));
  if (command.empty()) return 0;
  use_huge_pages();
  if (command == "up") return up_command(options);
  if (command == "manager") return manager_command(options);
  if (command == "agent") return agent_command(options);
  if (command == "store") return store_command(options);
  return invalid("heddled runs only the daemons", compose("write `heddle {}`", command));
}

}  // namespace
}  // namespace heddle

int main(int argc, char** argv) { return heddle::run_program(argc, argv, heddle::run); }
