// `heddle generate`.

#include "base/text.h"
#include "cli/args/command_line.h"
#include "cli/commands/commands.h"
#include "cli/output.h"

namespace heddle {

Result<int> generate_command(const Options& options) {
  const std::vector<CommandHelp> commands = describe_commands();
  if (options.action == "man") return print(manual_page(commands));
  if (options.action == "bash") return print(bash_completions(commands));
  if (options.action == "zsh") return print(zsh_completions(commands));
  if (options.action == "fish") return print(fish_completions(commands));
  return invalid("heddle cannot generate " + quote(options.action), "write man, bash, zsh or fish");
}

}  // namespace heddle
