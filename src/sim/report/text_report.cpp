#include "sim/report/text_report.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "codec/amount_text.h"
#include "sim/summary.h"

namespace heddle {
namespace {

constexpr std::size_t kMostSnapshotJobs = 20;
constexpr std::size_t kMostTimelineQueues = 5;
constexpr std::size_t kMostSimWarnings = 10;

std::string as_count(double value) { return compose("{:.0f}", value); }
std::string as_span(double seconds) { return seconds == 0 ? "0s" : brief_duration(seconds); }
std::string as_factor(double value) { return value == 0 ? "-" : compose("{:.2f}", value); }
std::string as_percent(double value) { return compose("{:.1f}%", value * 100); }

struct Figure {
  const char* label;
  const char* key;
  std::string (*format)(double);
  bool even_if_zero = true;
};

constexpr auto kFigures = std::to_array<Figure>({
    {"jobs", "jobs", as_count},
    {"  succeeded", "succeeded", as_count},
    {"  failed", "failed", as_count, false},
    {"  cancelled", "cancelled", as_count, false},
    {"  unfinished", "unfinished", as_count, false},
    {"never started", "never_started", as_count, false},
    {"rejected", "rejected", as_count, false},
    {"tasks started", "tasks_started", as_count},
    {"preemptions", "preemptions", as_count, false},
    {"core-seconds lost", "lost_work_core_s", as_count, false},
    {"simulated time", "span_s", as_span},
    {"mean wait", "mean_wait_s", as_span},
    {"median wait", "median_wait_s", as_span},
    {"95% wait", "p95_wait_s", as_span},
    {"longest wait", "max_wait_s", as_span},
    {"mean slowdown", "mean_bounded_slowdown", as_factor},
    {"cores reserved", "utilization", as_percent},
    {"memory taken", "memory_utilization", as_percent, false},
});

bool has_losses(const SimResult& result) {
  return result.summary.at("preemptions") != 0 || result.summary.at("lost_work_core_s") != 0;
}

// Only the largest spenders get a column.
std::string render_timeline(const Json& market) {
  std::vector<std::string> paths;
  for (const auto& [path, queue] : market.at("queues").items()) paths.push_back(path);
  std::ranges::stable_sort(paths, std::greater(), [&](const std::string& path) {
    return market.at("queues").at(path).at("spent").get<double>();
  });
  paths.resize(std::min(paths.size(), kMostTimelineQueues));
  Table table;
  std::vector<std::string> row{"TIME", "PRICE"};
  for (const std::string& path : paths) row.insert(row.end(), {path + " SHARE", "SPENT"});
  table.add(row);
  for (const Json& sample : market.at("timeline")) {
    row = {exact_duration(sample.at("t")), credits_text(sample.at("price"))};
    for (const std::string& path : paths) {
      const Json queue = sample.at("queues").value(path, Json{{"share_percent", 0}, {"spent", 0}});
      row.insert(row.end(), {as_percent(queue.at("share_percent").get<double>() / 100),
                             credits_text(queue.at("spent"))});
    }
    table.add(row);
  }
  return table.render();
}

std::string render_market(const std::string& heading, const SimResult& result) {
  if (!result.summary.contains("market")) return "";
  return compose("\n{}:\n{}\n{}", printable(heading), accounts_table(result).render(),
                 render_timeline(result.summary.at("market")));
}

std::string render_remarks(const std::string& heading, const std::vector<sim::Remark>& remarks) {
  if (remarks.empty()) return "";
  const std::size_t shown = std::min(remarks.size(), sim::History::kMostRemarks);
  std::string text =
      compose("\n{}{}:\n", printable(heading),
              shown < sim::History::kMostRemarks ? "" : compose(" (the first {})", shown));
  for (std::size_t position = 0; position < shown; ++position) {
    text +=
        compose("  {}: {}\n", printable(remarks[position].job), printable(remarks[position].text));
  }
  return text;
}

// To two decimals, and in the order of the resources' names.
std::string snapshot_amounts_text(const Json& amounts) {
  Json shown = Json::object();
  for (const auto& [name, value] : amounts.items()) {
    const double amount = value;
    if (amount != 0) shown[name] = name == "memory_mib" ? amount : std::round(amount * 100) / 100;
  }
  return quota_text(shown, /*leading=*/{});
}

}  // namespace

SimResult result_of(std::string label, sim::History history) {
  SimResult result{.label = std::move(label), .summary = sim::summarize(history)};
  result.rejections = std::move(history.rejections);
  result.left_waiting = std::move(history.left_waiting);
  result.curves = std::move(history.curves);
  result.warnings = std::move(history.warnings);
  if (const std::size_t all = result.warnings.size(); all > kMostSimWarnings) {
    result.warnings.resize(kMostSimWarnings);
    result.warnings.push_back(compose("and {} more warnings", all - kMostSimWarnings));
  }
  for (const sim::JobHistory& job : history.jobs) {
    if (job.started) result.waits.push_back(*job.started - job.submitted);
  }
  return result;
}

std::vector<std::string> warn_of_unplayed(const SimResult& result) {
  std::vector<std::string> warnings;
  if (!result.rejections.empty()) {
    const sim::Remark& first = result.rejections[0];
    warnings.push_back(compose("{} rejected, first {}: {}",
                               counted(std::ssize(result.rejections), "job"), quote(first.job),
                               first.text));
  }
  if (!result.left_waiting.empty()) {
    const sim::Remark& first = result.left_waiting[0];
    warnings.push_back(compose("{} never finished, and {} still waited: {}",
                               counted(result.summary.at("unfinished"), "job"), quote(first.job),
                               first.text));
  }
  return warnings;
}

std::set<std::string> queues_with_jobs(const std::vector<SimResult>& results) {
  std::set<std::string> paths;
  for (const SimResult& result : results) {
    for (const auto& [path, queue] : result.summary.at("queues").items()) {
      if (queue.at("jobs") != 0 || queue.at("rejected") != 0) paths.insert(path);
    }
  }
  return paths;
}

Table totals_table(const std::vector<SimResult>& results) {
  const bool compares = results.size() > 1;
  Table table = compares ? Table({"", ">", ">", ">"}) : Table({"", ">"});
  if (compares) table.add({"", results[0].label, results[1].label, "change"});
  for (const Figure& figure : kFigures) {
    const double first = results.front().summary.value(figure.key, 0.0);
    const double last = results.back().summary.value(figure.key, 0.0);
    if (first == 0 && last == 0 && !figure.even_if_zero) continue;
    std::vector<std::string> row{figure.label, figure.format(first)};
    if (compares) row.push_back(figure.format(last));
    if (first != last && first != 0) {
      row.push_back(compose("{:+.1f}%", 100 * (last - first) / first));
    }
    table.add(row);
  }
  return table;
}

Table queues_table(const std::vector<SimResult>& results) {
  std::vector<std::string_view> keys{"jobs",       "never_started", "mean_wait_s",
                                     "p95_wait_s", "max_wait_s",    "mean_bounded_slowdown",
                                     "utilization"};
  std::vector<std::string> headings{"QUEUE",     "JOBS>",         "NEVER STARTED>", "MEAN WAIT>",
                                    "95% WAIT>", "LONGEST WAIT>", "SLOWDOWN>",      "CORES>"};
  if (std::ranges::any_of(results, has_losses)) {
    keys.insert(keys.end(), {"preemptions", "lost_work_core_s"});
    headings.insert(headings.end(), {"PREEMPTED>", "CORE-S LOST>"});
  }
  Table table(headings);
  for (const std::string& path : queues_with_jobs(results)) {
    std::vector<std::string> row{path};
    for (const std::string_view key : keys) {
      const Figure& figure = *std::ranges::find(kFigures, key, &Figure::key);
      std::vector<std::string> values;
      for (const SimResult& result : results) {
        const Json& queues = result.summary.at("queues");
        values.push_back(queues.contains(path) ? figure.format(queues[path].at(key)) : "-");
      }
      if (values.front() == values.back()) values.resize(1);
      row.push_back(join(values, " -> "));
    }
    table.add(row);
  }
  return table;
}

Table accounts_table(const SimResult& result) {
  const Json& market = result.summary.at("market");
  Table table({"QUEUE", "OPENING>", "ADDED>", "SPENT>", "BALANCE>"});
  for (const auto& [path, queue] : market.at("queues").items()) {
    table.add({path, credits_text(queue.at("opening")), credits_text(queue.at("added")),
               credits_text(queue.at("spent")), credits_text(queue.at("budget"))});
  }
  return table;
}

std::string render_trace(const std::string& path, const Json& trace) {
  std::string text = compose("{}: {} on {}\n", printable(path), counted(trace.at("kept"), "job"),
                             counted(trace.at("cores"), "core"));
  if (trace.at("cores_are_recorded_peak") == true) {
    text += "  that is the recorded peak; give the machine's true size with --cores\n";
  }
  std::vector<std::string> rules;
  for (const auto& [rule, count] : trace.at("dropped_by_rule").items()) {
    std::string words = rule;
    std::ranges::replace(words, '_', ' ');
    rules.push_back(compose("{}: {}", words, cell(count)));
  }
  if (!rules.empty()) {
    text += compose("  {} dropped ({})\n", counted(trace.at("dropped"), "row"), join(rules, ", "));
  }
  if (const std::int64_t cut = trace.at("cut_at_limit"); cut > 0) {
    text += compose("  {} cut short at the time limit\n", counted(cut, "job"));
  }
  if (const std::int64_t without = trace.at("without_limit"); without > 0) {
    text += compose("  {} with no time limit, for which the run time stands in\n",
                    counted(without, "job"));
  }
  return text;
}

std::string render_history(const Json& history) {
  std::string text = compose("{} on {}, from {} to {}\n", counted(history.at("jobs"), "job"),
                             counted(history.at("nodes"), "node"), local_time(history.at("from")),
                             local_time(history.at("to")));
  const Json& recorded = history.at("recorded");
  if (recorded.at("started") == 0) return text;
  return text + compose("  in fact {} started, after a mean wait of {} and a longest of {}\n",
                        counted(recorded.at("started"), "job"), as_span(recorded.at("mean_wait_s")),
                        as_span(recorded.at("max_wait_s")));
}

std::string render_snapshot(Time at, const Json& snapshot) {
  Table queues({"QUEUE", "SHARE", "USED", "DEMAND"});
  for (const auto& [path, queue] : snapshot.at("queues").items()) {
    if (path == kRootPath) continue;
    queues.add({path, snapshot_amounts_text(queue.at("share")),
                snapshot_amounts_text(queue.at("used")),
                snapshot_amounts_text(queue.at("demand"))});
  }
  Table jobs({"JOB", "QUEUE", "STATE", "PRIORITY>", "SHARE", "USED", "WHY IT WAITS"});
  std::size_t unfinished = 0;
  for (const auto& [name, job] : snapshot.at("jobs").items()) {
    if (is_over(from_name<State>(cell(job.at("state"))).value())) continue;
    if (++unfinished > kMostSnapshotJobs) continue;
    jobs.add({name, cell(job.at("queue")), cell(job.at("state")), cell(job.at("priority")),
              snapshot_amounts_text(job.at("share")), snapshot_amounts_text(job.at("used")),
              cell(job.at("why"))});
  }
  std::string text = compose("At {}\n{}", format_duration(at.time_since_epoch()), queues.render());
  if (const Json& shares = snapshot.at("shares"); !shares.is_null()) {
    text += compose("the market's price is {}, and its shares are {}\n",
                    credits_text(snapshot.at("price")), cell(shares));
  }
  if (unfinished > 0) text += "\n" + jobs.render();
  if (unfinished > kMostSnapshotJobs) {
    text += compose("and {} more, which --events shows\n", unfinished - kMostSnapshotJobs);
  }
  return text;
}

std::string render_results(const std::vector<SimResult>& results) {
  // The totals' headings only align, and leave an empty line.
  std::string text = totals_table(results).render().substr(1);
  if (const Table queues = queues_table(results); queues.rows().size() > 1) {
    text += "\n" + queues.render();
  }
  for (const SimResult& result : results) {
    const std::string under = results.size() > 1 ? " under " + result.label : "";
    text += render_market("The market" + under, result);
    text += render_remarks("Rejected" + under, result.rejections);
    text += render_remarks("Still waiting at the end" + under, result.left_waiting);
  }
  return text;
}

}  // namespace heddle
