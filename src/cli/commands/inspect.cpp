// `heddle jobs` and `why`.

#include <nlohmann/json.hpp>

#include "api/wire/brief_job.h"
#include "base/text.h"
#include "cli/colour.h"
#include "cli/commands/commands.h"
#include "cli/filters.h"
#include "cli/job_text.h"
#include "cli/named_job.h"
#include "cli/output.h"
#include "client/client.h"
#include "os/event_loop.h"

namespace heddle {
namespace {

// The columns that only some lists need.
struct ExtraColumns {
  bool failed = false;
  bool application = false;
};

std::vector<std::string> row_of(const BriefJob& job, ExtraColumns extra) {
  const TaskCounts& tasks = job.task_counts;
  std::vector<std::string> row{job.id,
                               job.name,
                               job.user,
                               job.queue,
                               std::to_string(job.priority),
                               state_text(job.state, job.cancelling),
                               job.cpu,
                               std::to_string(job.cpu_shares),
                               std::to_string(tasks.running),
                               compose("{}/{}", tasks.succeeded, tasks.total),
                               run_time_text(job.started_at, job.ended_at)};
  if (extra.failed) {
    row.insert(row.end() - 1, tasks.failed == 0 ? "-" : std::to_string(tasks.failed));
  }
  if (extra.application) row.push_back(job.application_id.value_or("-"));
  return row;
}

Table table_of_jobs(const std::vector<BriefJob>& jobs) {
  ExtraColumns extra;
  for (const BriefJob& job : jobs) {
    extra.failed = extra.failed || job.task_counts.failed > 0;
    extra.application = extra.application || job.application_id.has_value();
  }
  std::vector<std::string> headings{"ID>",   "NAME",    "USER",     "QUEUE", "PRIORITY>", "STATE",
                                    "CLASS", "SHARES>", "RUNNING>", "DONE>", "TIME>"};
  if (extra.failed) headings.insert(headings.end() - 1, "FAILED>");
  if (extra.application) headings.emplace_back("APPLICATION");
  Table table(headings);
  for (const BriefJob& job : jobs) table.add(row_of(job, extra));
  return table;
}

// As print_json() would print the list, but with the tree of only one job at a time.
Result<int> print_jobs_as_json(Client& client, bool all, const std::string& filters) {
  std::string text = "[";
  TRY(client.each_job(
      "/jobs", all,
      [&](JsonCursor& json) {
        const std::string alone = write_json(Json::array({Json::parse(json.value())}), 2);
        text.append(alone, 1, alone.size() - std::string_view("[\n]").size()).push_back(',');
      },
      filters));
  if (text.ends_with(',')) text.back() = '\n';
  return print(text.append("]\n"));
}

std::string estimate_text(const Json& at) {
  if (at.is_null()) return "unknown";
  const double wait = at.get<double>() - to_seconds(wall_time().time_since_epoch());
  return compose("{}, in {}, if tasks run to their time limits", local_time(at),
                 brief_duration(wait));
}

void explain_empty_list(const Options& options) {
  const bool had_finished =
      options.all || options.filters.contains("state") || options.filters.contains("since");
  if (!options.filters.empty()) {
    print_note(compose("no {}job that you may see matches {}", had_finished ? "" : "unfinished ",
                       filter_flags_text(options)));
  } else if (!options.all && ::isatty(STDOUT_FILENO) == 1) {
    print_note("no job is pending or running; --all lists finished ones");
  }
}

Result<int> print_job_list(const Options& options) {
  const std::string filters = TRY(job_filter_query(options));
  Client client = TRY(Client::connect(options.dir));
  if (options.json) return print_jobs_as_json(client, options.all, filters);
  std::vector<BriefJob> jobs;
  TRY(client.each_job(
      "/jobs/brief", options.all,
      [&](JsonCursor& json) { record::decode(json, jobs.emplace_back()); }, filters));
  TRY(print(coloured_table(table_of_jobs(jobs))));
  if (jobs.empty()) explain_empty_list(options);
  return 0;
}

}  // namespace

Result<int> jobs_command(const Options& options) {
  const Result<int> status = print_job_list(options);
  return status ? status : fail(blame_filter(status.error(), options));
}

Result<int> why_command(const Options& options) {
  Client client = TRY(Client::connect(options.dir));
  const std::string path = TRY(find_job(client, options.jobs.at(0))).path;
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

}  // namespace heddle
