#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "cli/args/options.h"

namespace heddle {

// The command line as data, and the manual page and completions that are made of it.

struct ArgumentHelp {
  std::vector<std::string> names;    // Of a flag, with their dashes. An operand has one.
  std::string placeholder;           // Empty for a switch. Choices are written "a|b".
  std::vector<std::string> choices;  // None if any word will do.
  std::string help;
  bool is_required = false;
};

struct CommandHelp {
  std::string name;
  std::string summary;
  std::string examples;        // One on each line.
  bool takes_program = false;  // After "--".
  std::vector<ArgumentHelp> flags;
  std::vector<ArgumentHelp> operands;
};

std::string manual_page(const std::vector<CommandHelp>& commands);
std::string bash_completions(const std::vector<CommandHelp>& commands);
std::string zsh_completions(const std::vector<CommandHelp>& commands);
std::string fish_completions(const std::vector<CommandHelp>& commands);

struct Invocation {
  std::string command;  // Empty if help or the version was asked for, and has been printed.
  Options options;
};

Result<Invocation> parse_command_line(const std::vector<std::string>& arguments);
std::vector<CommandHelp> describe_commands();

}  // namespace heddle
