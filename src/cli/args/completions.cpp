#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "cli/args/command_line.h"

namespace heddle {
namespace {

bool names_a_file(const ArgumentHelp& argument) {
  return argument.placeholder == "FILE" || argument.placeholder == "DIR" ||
         (argument.placeholder == "PATH" && argument.names.front() == "FILE");
}

// With spaces between them, or none if any word will do.
std::string choices_of(const ArgumentHelp& argument) { return join(argument.choices, " "); }

std::string first_choices(const CommandHelp& command) {
  return command.operands.empty() ? "" : choices_of(command.operands.front());
}

// All three shells read this as the text.
std::string as_one_word(const std::string& text) {
  return compose("'{}'", boost::replace_all_copy(text, "'", "'\\''"));
}

std::string for_zsh_arguments(std::string text) {
  for (const std::string special : {"[", "]", ":"}) {
    boost::replace_all(text, special, "\\" + special);
  }
  return text;
}

std::string zsh_value(const ArgumentHelp& argument) {
  const std::string choices = choices_of(argument);
  std::string action = choices.empty() ? " " : compose("({})", choices);
  if (names_a_file(argument)) action = "_files";
  return compose(":{}:{}", for_zsh_arguments(argument.placeholder), action);
}

std::string zsh_case(const CommandHelp& command) {
  std::vector<std::string> specs;
  for (const ArgumentHelp& flag : command.flags) {
    for (const std::string& name : flag.names) {
      specs.push_back(as_one_word(compose("{}[{}]{}", name, for_zsh_arguments(flag.help),
                                          flag.placeholder.empty() ? "" : zsh_value(flag))));
    }
  }
  for (const ArgumentHelp& operand : command.operands) {
    specs.push_back(as_one_word((names_a_file(operand) ? "*" : "") + zsh_value(operand)));
  }
  if (command.takes_program) specs.emplace_back("'*:file:_files'");
  return compose("    {}) _arguments -S \\\n      {} ;;\n", command.name,
                 join(specs, " \\\n      "));
}

}  // namespace

// Where it offers nothing, bash offers files.
std::string bash_completions(const std::vector<CommandHelp>& commands) {
  std::vector<std::string> names;
  std::string cases;
  std::string values;
  for (const CommandHelp& command : commands) {
    names.push_back(command.name);
    std::vector<std::string> flags;
    flags.reserve(command.flags.size());
    for (const ArgumentHelp& flag : command.flags) {
      flags.push_back(flag.names.back());
      if (flag.choices.empty()) continue;
      values +=
          compose("    '{} {}') offered='{}' ;;\n", command.name, flags.back(), choices_of(flag));
    }
    cases += compose("    {}) flags='{}' actions='{}' ;;\n", command.name, join(flags, " "),
                     first_choices(command));
  }
  return compose(R"(_heddle() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} at=1 flags='--dir --help --version' actions='' offered=''
  COMPREPLY=()
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " != *" -- "* ]] || return 0
  [[ ${{COMP_WORDS[1]}} != --dir ]] || at=3
  ((COMP_CWORD <= at)) || case ${{COMP_WORDS[at]}} in
{}  esac
  if [[ $word == -* ]]; then
    offered=$flags
  elif ((COMP_CWORD == at)); then
    offered='{}'
  elif ((COMP_CWORD == at + 1)); then
    offered=$actions
  fi
  case "${{COMP_WORDS[at]}} ${{COMP_WORDS[COMP_CWORD - 1]}}" in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$word")
}}
complete -o default -F _heddle heddle
)",
                 cases, join(names, " "), values);
}

std::string zsh_completions(const std::vector<CommandHelp>& commands) {
  std::string summaries;
  std::string cases;
  for (const CommandHelp& command : commands) {
    summaries += compose("  {}\n", as_one_word(command.name + ":" + command.summary));
    cases += zsh_case(command);
  }
  return compose(R"(#compdef heddle
local context state state_descr line
local -A opt_args
local -a subcommands=(
{})
_arguments -A '-*' '--dir[The state folder]:DIR:_files' --help --version ':command:->command' '*::argument:->argument'
case $state in
  command) _describe command subcommands ;;
  argument) case $words[1] in
{}  esac ;;
esac
)",
                 summaries, cases);
}

std::string fish_completions(const std::vector<CommandHelp>& commands) {
  std::string script;
  for (const CommandHelp& command : commands) {
    script += compose("complete -c heddle -f -n __fish_use_subcommand -a {} -d {}\n", command.name,
                      as_one_word(command.summary));
    const std::string within =
        compose("complete -c heddle -n '__fish_seen_subcommand_from {}'", command.name);
    if (const std::string choices = first_choices(command); !choices.empty()) {
      script += compose("{} -n 'not __fish_seen_subcommand_from {}' -f -a '{}'\n", within, choices,
                        choices);
    }
    for (const ArgumentHelp& flag : command.flags) {
      const char* const value = names_a_file(flag) ? " -r" : " -x";
      script += compose("{} -l {}{}{} -d {}\n", within, flag.names.back().substr(2),
                        flag.placeholder.empty() ? "" : value,
                        flag.choices.empty() ? "" : " -a " + as_one_word(choices_of(flag)),
                        as_one_word(flag.help));
    }
  }
  return script;
}

}  // namespace heddle
