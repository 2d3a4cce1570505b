#include "cli/args/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/text.h"
#include "base/version.h"
#include "cli/args/subcommands.h"

namespace heddle {
namespace {

bool submits(std::string_view command) { return command == "run" || command == "submit"; }

// The parser sees neither the command nor the job file, so its usage line would leave both out.
class SubmissionHelp final : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    return compose("Usage: {0} [OPTIONS] -- COMMAND...\n       {0} [OPTIONS] JOB.toml\n", name);
  }
};

Error unexpected(const CLI::App& app, const std::string& word) {
  const bool is_flag = word.starts_with('-');
  std::vector<std::string> known;
  for (const CLI::Option* const option : app.get_options()) {
    if (is_flag && option->nonpositional()) known.push_back(option->get_name());
  }
  for (const CLI::App* const command : app.get_subcommands({})) {
    if (!is_flag) known.push_back(command->get_name());
  }
  const bool is_top = app.get_parent() == nullptr;
  const auto meant = nearest(word.substr(0, word.find('=')), {known.begin(), known.end()});
  const char* const kind = is_top ? "unknown command" : "unexpected argument";
  return {.cause = compose("{} {}", is_flag ? "unknown flag" : kind, quote(word)),
          .remedy = meant ? compose("did you mean {}?", *meant)
                          : compose("see `heddle {}--help`", is_top ? "" : app.get_name() + " ")};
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
  return invocation;
}

}  // namespace heddle
