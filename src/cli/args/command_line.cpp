#include "cli/args/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/text.h"
#include "base/version.h"
#include "cli/args/subcommands.h"
#include "cli/args/suggestions.h"

namespace heddle {
namespace {

constexpr std::size_t kMostOwnersNamed = 2;

bool submits(std::string_view command) { return command == "run" || command == "submit"; }

// The parser sees neither the command nor the job file, so its usage line would leave both out.
class SubmissionHelp final : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    return compose("Usage: {0} [OPTIONS] -- COMMAND...\n       {0} [OPTIONS] JOB.toml\n", name);
  }
};

std::vector<std::string> command_names() {
  std::vector<std::string> names;
  for (const Subcommand& sub : all_subcommands()) names.emplace_back(sub.name);
  return names;
}

Error unknown_command(const std::string& word) {
  std::vector<std::string> known = command_names();
  known.emplace_back("--version");
  const std::vector<std::string> meant = likely_meanings(word, known);
  return {.cause = "unknown command " + quote(word),
          .remedy = meant.empty() ? "`heddle help` lists the commands"
                                  : compose("did you mean {}?", join(meant, " or "))};
}

std::vector<std::string> commands_with_flag(const std::string& name) {
  std::vector<std::string> owners;
  for (const CommandHelp& command : describe_commands()) {
    for (const ArgumentHelp& flag : command.flags) {
      if (std::ranges::count(flag.names, name) > 0) owners.push_back(command.name);
    }
  }
  return owners;
}

std::string remedy_for_flag(const CLI::App& app, const std::string& flag) {
  std::vector<std::string> known;
  for (const CLI::Option* const option : app.get_options()) {
    if (option->nonpositional()) known.push_back(option->get_name());
  }
  const std::vector<std::string> meant = likely_meanings(flag, known);
  if (!meant.empty()) return compose("did you mean {}?", join(meant, " or "));
  const std::vector<std::string> owners = commands_with_flag(flag);
  if (app.get_parent() == nullptr) {
    return owners.empty() ? "see `heddle --help`" : "put it after the command";
  }
  std::string help = compose("see `heddle {} --help`", app.get_name());
  if (owners.empty() || owners.size() > kMostOwnersNamed) return help;
  return compose("it is a flag of {}; {}", join(owners, " and "), help);
}

Error unexpected(const CLI::App& app, const std::string& word) {
  if (word.starts_with('-')) {
    return {.cause = "unknown flag " + quote(word),
            .remedy = remedy_for_flag(app, word.substr(0, word.find('=')))};
  }
  if (app.get_parent() == nullptr) return unknown_command(word);
  return {.cause = "unexpected argument " + quote(word),
          .remedy = compose("see `heddle {} --help`", app.get_name())};
}

// `heddle help`, of a command or, with no topic, of them all.
Result<Invocation> print_help(const std::string& topic) {
  if (topic.empty()) return parse_command_line({"--help"});
  if (std::ranges::count(command_names(), topic) == 0) return fail(unknown_command(topic));
  return parse_command_line({topic, "--help"});
}

std::vector<std::string> choices_for(const std::string& placeholder) {
  if (placeholder == "COMMAND") return command_names();
  if (placeholder == "STATE,...") return {"pending", "running", "succeeded", "failed", "cancelled"};
  const std::vector<std::string_view> choices = split(placeholder, '|');
  if (choices.size() < 2) return {};
  return {choices.begin(), choices.end()};
}

// What is left of a run or submit line can only be a job file.
Result<> take_job_source(const CLI::App& app, Options& options) {
  const std::vector<std::string> words = app.remaining();
  if (!words.empty() && words[0].starts_with('-')) return fail(unexpected(app, words[0]));
  if (words.size() > 1 && words[0].ends_with(".toml")) return fail(unexpected(app, words[1]));
  if (words.size() == 1 && options.command.empty()) {
    options.job_file = words[0];
  } else if (!words.empty()) {
    return invalid(
        "unexpected argument " + quote(words[0]),
        compose("put -- before the command: heddle {} [flags] -- COMMAND...", app.get_name()));
  } else if (options.command.empty()) {
    return invalid(
        "there is nothing to run",
        compose("give a job file, or a command: heddle {} -- COMMAND...", app.get_name()));
  }
  return {};
}

// The words that the parser left, and those after "--".
Result<> take_the_rest(const CLI::App& app, bool has_dashes, Invocation& invocation) {
  if (submits(invocation.command)) return take_job_source(app, invocation.options);
  const std::vector<std::string> words = app.remaining();
  if (invocation.command == "mpi") {
    if (words.empty() && !invocation.options.command.empty()) return {};
    return invalid("the program must follow --", "write `heddle mpi -- PROGRAM...`");
  }
  if (words.empty() && !has_dashes) return {};
  return fail(unexpected(app, words.empty() ? "--" : words[0]));
}

}  // namespace

std::vector<CommandHelp> describe_commands() {
  std::vector<CommandHelp> commands;
  for (const Subcommand& sub : all_subcommands()) {
    Options unused;
    CLI::App app;
    declare_dir(app, unused);
    sub.declare(app, unused);
    CommandHelp& command = commands.emplace_back(
        CommandHelp{.name = sub.name,
                    .summary = sub.summary,
                    .examples = sub.example,
                    .takes_program = submits(sub.name) || std::string_view(sub.name) == "mpi"});
    for (const CLI::Option* const option : app.get_options()) {
      ArgumentHelp argument{.placeholder = option->get_type_name(),
                            .choices = choices_for(option->get_type_name()),
                            .help = option->get_description(),
                            .is_required = option->get_required()};
      for (const std::string& name : option->get_snames()) argument.names.push_back("-" + name);
      for (const std::string& name : option->get_lnames()) argument.names.push_back("--" + name);
      if (argument.names.empty()) argument.names = {option->get_name(/*positional=*/true)};
      (option->nonpositional() ? command.flags : command.operands).push_back(std::move(argument));
    }
  }
  return commands;
}

Result<Invocation> parse_command_line(const std::vector<std::string>& arguments) {
  Invocation invocation{.options = {.arguments = arguments}};
  Options& options = invocation.options;
  // A job's command never reaches the parser, which would split "[a,b]" and claim its flags.
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes != arguments.end()) options.command.assign(dashes + 1, arguments.end());
  std::vector<std::string> reversed(std::make_reverse_iterator(dashes), arguments.rend());

  CLI::App app("heddle shares machines among many users' jobs.", "heddle");
  app.allow_extras()->require_subcommand(0, 1);
  app.set_version_flag("--version", compose("heddle {}", kVersion));
  app.footer("Start with `heddle up`; then, in another terminal, `heddle run -- echo hello`.");
  declare_dir(app, options);
  for (const Subcommand& sub : all_subcommands()) {
    CLI::App& command = *app.add_subcommand(sub.name, sub.summary);
    // Declaring flags is slow enough to show in every call, so a command not named declares none.
    if (std::ranges::count(reversed, sub.name) == 0) continue;
    command.footer(compose("Example:\n  {}", sub.example));
    declare_dir(command, options);
    sub.declare(command, options);
    if (submits(sub.name)) command.formatter(std::make_shared<SubmissionHelp>());
  }

  const auto chosen = [&]() -> const CLI::App& {
    return app.get_subcommands().empty() ? app : *app.get_subcommands()[0];
  };
  try {
    app.parse(reversed);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return invocation;
  } catch (const CLI::ParseError& problem) {
    if (!chosen().remaining().empty()) return fail(unexpected(chosen(), chosen().remaining()[0]));
    return invalid(
        printable(problem.what()),
        compose("see `heddle {} --help`", &chosen() == &app ? "COMMAND" : chosen().get_name()));
  }

  if (!app.remaining().empty()) return fail(unexpected(app, app.remaining()[0]));
  if (&chosen() == &app) return invalid("no command was given", "`heddle --help` lists them");
  invocation.command = chosen().get_name();
  TRY(take_the_rest(chosen(), dashes != arguments.end(), invocation));
  if (invocation.command == "help") return print_help(options.action);
  return invocation;
}

}  // namespace heddle
