#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "base/text.h"
#include "base/version.h"
#include "cli/args/command_line.h"

namespace heddle {
namespace {

constexpr std::string_view kManualOpening = R"(.nh
.ad l
.SH NAME
heddle \- share machines among many users' jobs
.SH SYNOPSIS
.B heddle
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
heddle runs plain commands and YARN applications on one machine or many.
CPU is shared by kernel weight, and memory is always limited.
.B heddle up
is the daemon for one machine;
.B heddle manager
and
.B heddle agent
make a cluster.
.PP
Sizes are written 512MiB or 4G, and times 30s or 1h30m.
Every command takes these:
)";

constexpr std::string_view kManualClosing = R"(.SH ENVIRONMENT
.TP
.B HEDDLE_DIR
The state folder, where clients find the daemon's socket.
.SH FILES
.TP
.I /etc/heddle/heddle.toml
The config of heddle.service, heddle\-manager.service and heddle\-agent.service.
.TP
.I /etc/default/heddle
Their environment, and the agent's flags.
.TP
.IR /var/lib/heddle ", " /var/lib/heddle\-agent
The state folders of root's daemons.
.SH EXIT STATUS
0 if all went well, 1 if a job that was waited for did not succeed, and 2 if heddle could not do what was asked.
.B heddle run
exits with its command's status.
.SH SEE ALSO
.I /usr/share/doc/heddle/README.md
lists the pages of the full manual.
)";

// As one line of text, which can start no request.
std::string roff(std::string text) {
  boost::replace_all(text, "\\", "\\e");
  boost::replace_all(text, "-", "\\-");
  boost::replace_all(text, "'", "\\(aq");
  boost::replace_all(text, "`", "\\(ga");
  return "\\&" + text;
}

std::string manual_entry(const ArgumentHelp& argument, bool is_flag) {
  const std::string value = is_flag && !argument.placeholder.empty()
                                ? compose(" \\fI{}\\fR", roff(argument.placeholder))
                                : "";
  return compose(".TP\n\\f{}{}\\fR{}\n{}\n", is_flag ? 'B' : 'I', roff(join(argument.names, ", ")),
                 value, roff(argument.help));
}

bool has_flag_like(const CommandHelp& command, const ArgumentHelp& flag) {
  return std::ranges::count(command.flags, flag.names, &ArgumentHelp::names) > 0;
}

std::string manual_section(const CommandHelp& command, const CommandHelp& common) {
  std::string usage = "heddle " + command.name;
  std::string entries;
  for (const ArgumentHelp& operand : command.operands) {
    const bool has_choices = operand.placeholder.find('|') != std::string::npos;
    const std::string& shown = has_choices ? operand.placeholder : operand.names.front();
    usage += operand.is_required ? " " + shown : compose(" [{}]", shown);
    if (!has_choices) entries += manual_entry(operand, /*is_flag=*/false);
  }
  if (command.takes_program) usage += " -- COMMAND...";
  for (const ArgumentHelp& flag : command.flags) {
    if (!has_flag_like(common, flag)) entries += manual_entry(flag, /*is_flag=*/true);
  }
  std::string examples;
  for (const std::string_view line : split(command.examples, '\n')) {
    examples += roff(boost::trim_copy(std::string(line))) + "\n";
  }
  return compose(".SS {}\n{}\n{}.PP\n.RS\n.EX\n{}.EE\n.RE\n", roff(usage), roff(command.summary),
                 entries, examples);
}

}  // namespace

std::string manual_page(const std::vector<CommandHelp>& commands) {
  std::string page = compose(".TH HEDDLE 1 \"\" \"heddle {}\"\n{}", kVersion, kManualOpening);
  CommandHelp common;
  for (const ArgumentHelp& flag : commands.front().flags) {
    const auto has_it = [&](const CommandHelp& command) { return has_flag_like(command, flag); };
    if (!std::ranges::all_of(commands, has_it)) continue;
    common.flags.push_back(flag);
    page += manual_entry(flag, /*is_flag=*/true);
  }
  page += ".SH COMMANDS\n";
  for (const CommandHelp& command : commands) page += manual_section(command, common);
  return page.append(kManualClosing);
}

}  // namespace heddle
