// `heddle logs`.

#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "base/url_escape.h"
#include "base/yarn_ids.h"
#include "cli/commands/commands.h"
#include "cli/job_text.h"
#include "cli/log_printer.h"
#include "cli/named_job.h"
#include "cli/output.h"
#include "client/client.h"

namespace heddle {
namespace {

constexpr std::size_t kMostFilesNamed = 10;

struct TaskFilter {
  std::string parameters;
  std::int64_t tasks = 0;
  bool has_attempt = false;
};

// `written` is a group's name, a name with ".INDEX", or a bare index if there is one group.
Result<TaskFilter> find_tasks(const Json& groups, const std::string& written) {
  std::vector<std::string> ranges;
  for (const Json& group : groups) {
    const std::string name = cell(group.at("name"));
    const std::int64_t count = group.at("count");
    const std::string of_group = compose("&group={}", ranges.size());
    if (written == name) return TaskFilter{.parameters = of_group, .tasks = count};
    std::string_view digits = groups.size() == 1 ? std::string_view(written) : "";
    if (written.starts_with(name + ".")) digits = std::string_view(written).substr(name.size() + 1);
    if (const auto index = parse_number<std::uint32_t>(digits); index && *index < count) {
      return TaskFilter{.parameters = compose("{}&index={}", of_group, *index), .tasks = 1};
    }
    ranges.push_back(count == 1 ? name + ".0" : compose("{0}.0 to {0}.{1}", name, count - 1));
  }
  return fail({.place = "--task",
               .cause = "the job has no task " + quote(written),
               .remedy = "it has " + join(ranges, ", ")});
}

TaskFilter filter_for(const Json& groups, const NamedAttempt& attempt) {
  std::size_t group = 0;
  while (group < groups.size() && cell(groups[group].at("name")) != attempt.group) ++group;
  return {
      .parameters = compose("&group={}&index={}&attempt={}", group, attempt.index, attempt.number),
      .tasks = 1,
      .has_attempt = true};
}

Result<std::int64_t> count_in_flag(const char* flag, const std::string& written,
                                   std::int64_t least) {
  const auto number = parse_number<std::int32_t>(written);
  if (number && *number >= least) return *number;
  return fail({.place = flag,
               .cause = quote(written) + " is not a count",
               .remedy = compose("write a whole number from {}", least)});
}

Result<TaskFilter> choose_attempts(Client& client, const Options& options, NamedJob named,
                                   const Json& job) {
  const bool task_is_container = options.task && parse_yarn_id(*options.task);
  if ((named.attempt && options.task) ||
      ((named.attempt || task_is_container) && options.attempt)) {
    return invalid("a container is one attempt of one task already",
                   "leave out --task and --attempt, or name the application");
  }
  if (task_is_container) {
    named = TRY(find_job(client, *options.task));
    if (!named.attempt || named.path != "/jobs/" + cell(job.at("id"))) {
      return fail({.place = "--task",
                   .cause = *options.task + " is not a container of this job",
                   .remedy = "--list names those that are"});
    }
  }
  if (named.attempt) return filter_for(job.at("groups"), *named.attempt);
  TaskFilter filter = options.task ? TRY(find_tasks(job.at("groups"), *options.task))
                                   : TaskFilter{.tasks = job.at("task_counts").at("total")};
  if (options.attempt) {
    filter.parameters +=
        compose("&attempt={}", TRY(count_in_flag("--attempt", *options.attempt, 1)));
    filter.has_attempt = true;
  }
  return filter;
}

// The attempts that the filter admits, each with its files.
Result<Json> list_attempts(Client& client, const std::string& path, const TaskFilter& filter) {
  Json attempts = Json::array();
  for (Json after = "0"; !after.is_null();) {
    Json page =
        TRY(client.get(compose("{}/logs/files?after={}{}", path, cell(after), filter.parameters)));
    for (Json& attempt : page.at("attempts")) attempts.push_back(std::move(attempt));
    after = page.at("next");
  }
  return attempts;
}

Result<int> print_file_list(const Json& attempts, bool has_containers) {
  std::vector<std::string> headings{"TASK", "ATTEMPT>", "NODE", "SIZE>", "FILE"};
  if (has_containers) headings.insert(headings.begin() + 2, "CONTAINER");
  Table table(headings);
  int status = 0;
  for (const Json& attempt : attempts) {
    const std::string task = compose("{}.{}", cell(attempt.at("group")), cell(attempt.at("index")));
    if (attempt.at("files").is_null()) {
      print_note(compose("the files of task {} cannot be listed, since no agent answers on {}",
                         printable(task), printable(cell(attempt.at("node")))));
      status = kErrorStatus;
    }
    for (const Json& file : attempt.at("files")) {
      std::vector<std::string> row{task, cell(attempt.at("attempt")), cell(attempt.at("node")),
                                   cell(file.at("bytes")), cell(file.at("name"))};
      if (has_containers) row.insert(row.begin() + 2, cell(attempt.at("container_id")));
      table.add(row);
    }
  }
  TRY(print(table.render()));
  return status;
}

std::set<std::string> file_names_in(const Json& attempts) {
  std::set<std::string> names;
  for (const Json& attempt : attempts) {
    for (const Json& file : attempt.at("files")) names.insert(cell(file.at("name")));
  }
  return names;
}

std::string some_of(std::set<std::string> names) {
  const bool has_more = names.size() > kMostFilesNamed;
  while (names.size() > kMostFilesNamed) names.erase(std::prev(names.end()));
  return printable(join(names, ", ")) + (has_more ? " and more" : "");
}

// For when nothing was printed. The reader may have asked for what is not there.
Result<> explain_silence(const Json& attempts, const Options& options) {
  if (options.attempt && attempts.empty()) {
    return fail({.place = "--attempt",
                 .cause = "there has been no attempt " + *options.attempt,
                 .remedy = "`heddle show` lists each task's attempts"});
  }
  std::set<std::string> names = file_names_in(attempts);
  if (options.log_file && !names.empty() && !names.contains(*options.log_file)) {
    return fail({.place = "--file",
                 .cause = "there is no log file " + quote(*options.log_file),
                 .remedy = "there are " + some_of(names)});
  }
  names.erase("stdout");
  names.erase("stderr");
  if (!options.log_file && !names.empty()) {
    print_note(compose("the output is in files, which --file prints: {}", some_of(names)));
  }
  return {};
}

}  // namespace

Result<int> logs_command(const Options& options) {
  Client client = TRY(Client::connect(options.dir));
  const NamedJob named = TRY(find_job(client, options.jobs.at(0)));
  const Json before = TRY(client.get(named.path));
  const TaskFilter filter = TRY(choose_attempts(client, options, named, before));
  const bool is_application = !before.at("application_id").is_null();
  if (options.list_files) {
    const Json attempts = TRY(list_attempts(client, named.path, filter));
    return options.json ? print_json(attempts) : print_file_list(attempts, is_application);
  }

  std::string query = compose("{}/logs?follow={}{}", named.path, options.follow, filter.parameters);
  if (options.log_file) query += "&file=" + escape_for_url(*options.log_file);
  std::optional<std::int64_t> tail;
  if (options.tail) tail = TRY(count_in_flag("--tail", *options.tail, 0));
  if (tail) query += compose("&tail={}", *tail);
  LogPrinter printer(query, filter.tasks, options.prefix);
  printer.fall_back_on_aggregated(options.log_file, tail);
  if (!filter.has_attempt) printer.mark_attempts();
  // A task that could not start, or was killed, has said nothing about that itself.
  if (const Json job = TRY(printer.print_all(client));
      job.at("state") == "failed" || !job.value("cancel_reason", Json()).is_null()) {
    print_note(outcome_text(job));
  }
  if (!printer.is_whole()) return kErrorStatus;
  if (!printer.has_printed() && (is_application || options.log_file || options.attempt)) {
    TRY(explain_silence(TRY(list_attempts(client, named.path, filter)), options));
  }
  return 0;
}

}  // namespace heddle
