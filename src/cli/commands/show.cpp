// `heddle show`.

#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "cli/colour.h"
#include "cli/commands/commands.h"
#include "cli/job_text.h"
#include "cli/named_job.h"
#include "cli/output.h"
#include "cli/summary_text.h"
#include "client/client.h"
#include "codec/amount_text.h"

namespace heddle {
namespace {

constexpr std::int64_t kTasksShown = 50;

template <class Visit>
Result<> for_each_page(
    Client& client, const std::string& path, Visit visit,
    const std::function<bool()>& wants_more = [] { return true; }) {
  for (Json offset = 0; !offset.is_null() && wants_more();) {
    const Json page = TRY(client.get(compose("{}/tasks?offset={}", path, cell(offset))));
    TRY(visit(page.at("tasks")));
    offset = page.at("next");
  }
  return {};
}

// Page by page, since a million tasks would not sit well in memory.
Result<int> print_as_json(Client& client, const std::string& path, const Json& job) {
  std::string text = write_json(job, 2);
  text.resize(text.rfind('\n'));
  text += ",\n  \"tasks\": [";
  const char* between = "\n    ";
  TRY(for_each_page(client, path, [&](const Json& tasks) {
    for (const Json& task : tasks) text += std::exchange(between, ",\n    ") + write_json(task);
    return print(std::exchange(text, ""));
  }));
  return print("\n  ]\n}\n");
}

std::string limits_text(const Json& job) {
  std::vector<std::string> limits;
  const auto add = [&](const char* key, const auto& tell) {
    if (!job.at(key).is_null()) limits.push_back(tell(job.at(key)));
  };
  add("time_limit_seconds", exact_duration);
  add("cpu_cap", [](double cores) { return format_cores(std::llround(cores * 1000)); });
  add("max_processes", [](std::int64_t most) { return compose("{} processes", most); });
  add("io_read_bytes_per_second", [](std::int64_t rate) { return format_size(rate) + "/s read"; });
  add("io_write_bytes_per_second",
      [](std::int64_t rate) { return format_size(rate) + "/s written"; });
  return join(limits, ", ");
}

std::string priority_text(const Json& job) {
  const Json& given = job.at("priority");
  const Json& aged = job.at("aged_priority");
  if (aged.is_null() || aged == given) return cell(given);
  return compose("{}, raised to {} by its wait", cell(given), cell(aged));
}

// Those of a job's or a group's rules that are set, as their flags would give them.
std::string rules_text(const Json& owner) {
  std::vector<std::string> rules;
  if (owner.value("gang", false)) rules.emplace_back("gang");
  for (const char* const key : {"near", "prefer_near", "labels", "tags", "avoid", "with", "spread",
                                "max_per_node", "prefer_nodes"}) {
    const Json value = owner.value(key, Json());
    if (value.empty()) continue;
    rules.push_back(compose("{} {}", key, value.is_array() ? names_text(value) : cell(value)));
  }
  if (const Json cost = owner.value("preempt_cost", Json(1)); cost != 1) {
    rules.push_back("preempt_cost " + cell(cost));
  }
  return join(rules, "; ");
}

void add_placement(Table& table, const Json& job) {
  if (const std::string rules = rules_text(job); !rules.empty()) table.add({"placement", rules});
  for (const Json& group : job.at("groups")) {
    const std::string rules = rules_text(group);
    if (!rules.empty()) table.add({"group " + cell(group.at("name")), rules});
  }
}

void add_preemption(Table& table, const Json& job) {
  if (!job.at("notice").is_null()) table.add({"preemption", notice_text(job.at("notice"))});
  if (job.at("preemptions") == 0) return;
  table.add({"lost work",
             compose("{} of core time, in {}", brief_duration(job.at("lost_work_core_seconds")),
                     counted(job.at("preemptions"), "preemption"))});
}

std::string facts_text(const Json& job) {
  Table table;
  table.add({"job", compose("{} ({})", cell(job.at("id")), cell(job.at("name")))});
  if (!job.at("application_id").is_null()) {
    table.add({"application", cell(job.at("application_id"))});
  }
  table.add({"state", state_text(job)});
  if (const Json reason = job.value("cancel_reason", Json()); !reason.is_null()) {
    table.add({"reason", cell(reason)});
  }
  if (!job.at("why").is_null()) table.add({"waiting", cell(job.at("why"))});
  if (!job.at("failure").is_null()) table.add({"failure", cell(job.at("failure").at("message"))});
  add_preemption(table, job);
  table.add({"tasks", counts_text(job.at("task_counts"))});
  for (const char* const key : {"user", "queue"}) table.add({key, cell(job.at(key))});
  table.add({"priority", priority_text(job)});
  for (const char* const key : {"share", "used"}) {
    if (!job.at(key).is_null()) table.add({key, amounts_text(job.at(key))});
  }
  table.add({"workdir", cell(job.at("workdir"))});
  const std::string shares =
      job.at("cpu") == "reserved" ? "" : ", " + counted(job.at("cpu_shares"), "share");
  table.add({"cpu", compose("{}{}; {} used", cell(job.at("cpu")), shares,
                            brief_duration(job.at("cpu_seconds")))});
  if (const std::string limits = limits_text(job); !limits.empty()) {
    table.add({"task limits", limits});
  }
  if (job.at("retries") != 0) table.add({"retries", cell(job.at("retries"))});
  add_placement(table, job);
  for (const std::string event : {"submitted", "started", "ended"}) {
    if (const Json& at = job.at(event + "_at"); !at.is_null()) table.add({event, local_time(at)});
  }
  std::string text = table.render();
  const std::string state = state_text(job);
  return text.replace(text.find(state, text.find("\nstate ")), state.size(), coloured_state(state));
}

std::string groups_text(const Json& job) {
  Table table{"GROUP", "COUNT>", "CORES>", "MEMORY>", "RESOURCES", "COMMAND"};
  for (const Json& group : job.at("groups")) {
    table.add({cell(group.at("name")), cell(group.at("count")),
               job.at("cpu") == "reserved" ? cell(group.at("cores")) : "-",
               format_mib(group.at("memory_mib")), amounts_text(group.at("resources")),
               command_text(group.at("command"))});
  }
  return table.render();
}

// All that comes before the list of tasks.
std::string overview_text(const Json& job, const Json& summary) {
  std::string text = facts_text(job) + "\n" + groups_text(job);
  if (const std::string sizing = sizing_text(job, summary); !sizing.empty()) text += "\n" + sizing;
  const std::vector<std::string> failures = failure_lines(job, summary);
  if (!failures.empty()) text += compose("\n{}\n", join(failures, "\n"));
  return text;
}

std::string result_text(const Json& attempt) {
  const Json& message = attempt.at("message");
  const Json& notice = attempt.at("notice");
  // A preempted attempt's message names the taker already.
  if (notice.is_null() || attempt.at("reason") == "preempted") {
    return message.is_null() ? "" : cell(message);
  }
  return message.is_null()
             ? "told to make room " + notice_text(notice)
             : compose("{}; had been told to make room {}", cell(message), notice_text(notice));
}

void add_attempt(Table& table, const Json& task, const Json& attempt, const std::string& state) {
  const std::string name = task_name(task);
  if (attempt.at("attempt") == 0) {
    table.add({name, "-", state});
    return;
  }
  table.add({name, cell(attempt.at("attempt")), state, cell(attempt.at("node")),
             run_time_text(attempt), brief_duration(attempt.at("cpu_seconds")),
             format_mib(attempt.at("peak_memory_mib")), result_text(attempt)});
}

bool is_meant(const NamedJob& named, const Json& task) {
  return !named.attempt || (cell(task.at("group")) == named.attempt->group &&
                            task.at("index") == named.attempt->index);
}

}  // namespace

Result<int> show_command(const Options& options) {
  Client client = TRY(Client::connect(options.dir));
  const NamedJob named = TRY(find_job(client, options.jobs.at(0)));
  const std::string& path = named.path;
  Json job = TRY(client.get(path));
  const Json summary = TRY(fetch_summary(client, job));
  if (options.json) {
    job.update(summary);
    return print_as_json(client, path, job);
  }

  // In a large job, the tasks that deserve a look are those that run or that went wrong.
  const Json& counts = job.at("task_counts");
  const std::int64_t total = counts.at("total");
  const bool choosy = !options.all && !named.attempt && total > kTasksShown;
  std::int64_t shown = 0;
  Table table{"TASK", "ATTEMPT>", "STATE", "NODE", "TIME>", "CPU>", "PEAK MEMORY>", "RESULT"};
  const auto add_tasks = [&](const Json& tasks) -> Result<> {
    for (const Json& task : tasks) {
      const bool notable = task.at("state") == "running" || task.at("state") == "failed";
      if ((choosy && (!notable || shown == kTasksShown)) || !is_meant(named, task)) continue;
      for (const Json& earlier : task.at("earlier_attempts")) {
        add_attempt(table, task, earlier, "requeued");
      }
      add_attempt(table, task, task, cell(task.at("state")));
      ++shown;
    }
    return {};
  };
  const std::int64_t wanted =
      choosy ? std::min(kTasksShown, counts.at("running").get<std::int64_t>() +
                                         counts.at("failed").get<std::int64_t>())
             : total;
  TRY(for_each_page(client, path, add_tasks, [&] { return shown < wanted; }));

  std::string text = overview_text(job, summary);
  if (shown > 0) text += "\n" + coloured_table(table);
  if (choosy) {
    text +=
        compose("\n{} of {} tasks are listed: running and failed ones. --all lists every task.\n",
                shown, total);
  }
  return print(text);
}

}  // namespace heddle
