#pragma once

// The command line as data, and the manual page and completions that are made of it.

#include <string>
#include <vector>

namespace heddle {

struct ArgumentHelp {
  std::vector<std::string> names;  // Of a flag, with their dashes. An operand has one.
  std::string placeholder;         // Empty for a switch. Choices are written "a|b".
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

}  // namespace heddle
