#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "cli/args/command_help.h"
#include "cli/args/options.h"

namespace heddle {

struct Invocation {
  std::string command;  // Empty if help or the version was asked for, and has been printed.
  Options options;
};

Result<Invocation> parse_command_line(const std::vector<std::string>& arguments);
std::vector<CommandHelp> describe_commands();

}  // namespace heddle
