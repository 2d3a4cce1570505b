// `heddle jobs`, `why` and `logs`.

#include <nlohmann/json.hpp>

#include "api/wire/brief_job.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/job_text.h"
#include "cli/log_printer.h"
#include "cli/output.h"
#include "client/client.h"
#include "os/event_loop.h"

namespace heddle {
namespace {

std::vector<std::string> row_of(const BriefJob& job) {
  const TaskCounts& tasks = job.task_counts;
  return {job.id,
          job.name,
          job.user,
          job.queue,
          std::to_string(job.priority),
          state_text(job.state, job.cancelling),
          job.cpu,
          std::to_string(job.cpu_shares),
          std::to_string(tasks.running),
          compose("{}/{}", tasks.succeeded + tasks.failed, tasks.total),
          run_time_text(job.started_at, job.ended_at)};
}

// As print_json() would print the list, but with the tree of only one job at a time.
Result<int> print_jobs_as_json(Client& client, bool all) {
  std::string text = "[";
  TRY(client.each_job("/jobs", all, [&](JsonCursor& json) {
    const std::string alone = write_json(Json::array({Json::parse(json.value())}), 2);
    text.append(alone, 1, alone.size() - std::string_view("[\n]").size()).push_back(',');
  }));
  if (text.ends_with(',')) text.back() = '\n';
  return print(text.append("]\n"));
}

std::string estimate_text(const Json& at) {
  if (at.is_null()) return "unknown";
  const double wait = at.get<double>() - to_seconds(wall_time().time_since_epoch());
  return compose("{}, in {}, if tasks run to their time limits", local_time(at),
                 brief_duration(wait));
}

struct TaskFilter {
  std::string parameters;
  std::int64_t tasks = 0;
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

}  // namespace

Result<int> jobs_command(const Options& options) {
  Client client = TRY(Client::connect(options.dir));
  if (options.json) return print_jobs_as_json(client, options.all);
  Table table{"ID>",   "NAME",    "USER",     "QUEUE", "PRIORITY>", "STATE",
              "CLASS", "SHARES>", "RUNNING>", "DONE>", "TIME>"};
  TRY(client.each_job("/jobs/brief", options.all, [&](JsonCursor& json) {
    BriefJob job;
    record::decode(json, job);
    table.add(row_of(job));
  }));
  TRY(print(table.render()));
  if (table.rows().size() == 1 && !options.all && ::isatty(STDOUT_FILENO) == 1) {
    print_note("no job is pending or running; --all lists finished ones");
  }
  return 0;
}

Result<int> why_command(const Options& options) {
  const std::string path = TRY(job_path(options.jobs.at(0)));
  Client client = TRY(Client::connect(options.dir));
  const Json wait = TRY(client.get(path + "/why"));
  if (options.json) return print_json(wait);
  const Json& notice = wait.at("notice");
  const std::string taken =
      notice.is_null() ? "" : compose("preemption: {}\n", printable(notice_text(notice)));
  if (wait.at("why").is_null()) {
    return print(printable(outcome_text(TRY(client.get(path)))) + "\n" + taken);
  }
  return print(compose("job {} has {} waiting: {}\n{}estimated start: {}\n", cell(wait.at("id")),
                       counted(wait.at("pending_tasks"), "task"), printable(cell(wait.at("why"))),
                       taken, estimate_text(wait.at("estimated_start_at"))));
}

Result<int> logs_command(const Options& options) {
  const std::string path = TRY(job_path(options.jobs.at(0)));
  Client client = TRY(Client::connect(options.dir));
  const Json before = TRY(client.get(path));
  const TaskFilter filter = options.task
                                ? TRY(find_tasks(before.at("groups"), *options.task))
                                : TaskFilter{.tasks = before.at("task_counts").at("total")};
  LogPrinter printer(compose("{}/logs?follow={}{}", path, options.follow, filter.parameters),
                     filter.tasks, options.prefix);
  // A task that could not start, or was killed, has said nothing about that itself.
  if (const Json job = TRY(printer.print_all(client)); job.at("state") == "failed") {
    print_note(outcome_text(job));
  }
  return printer.is_whole() ? 0 : kErrorStatus;
}

}  // namespace heddle
