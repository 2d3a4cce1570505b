#include "cli/summary_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "cli/job_text.h"
#include "cli/output.h"

namespace heddle {
namespace {

constexpr std::size_t kCausesListed = 10;
constexpr std::size_t kTasksNamedPerCause = 3;

std::string first_tasks_text(const Json& cause) {
  std::vector<std::string> names;
  for (const Json& task : cause.at("tasks")) {
    if (names.size() < kTasksNamedPerCause) names.push_back(task_name(task));
  }
  if (cause.at("count") > names.size()) names.emplace_back("...");
  return join(names, ", ");
}

// As --memory takes it.
std::string memory_flag_value(std::int64_t mib) {
  return mib % 1024 == 0 ? compose("{}GiB", mib / 1024) : compose("{}MiB", mib);
}

std::vector<std::string> suggested_flags(const Json& use) {
  std::vector<std::string> flags;
  if (const Json& mib = use.at("suggested_memory_mib"); !mib.is_null()) {
    flags.push_back("--memory " + memory_flag_value(mib));
  }
  if (const Json& cores = use.at("suggested_cores"); !cores.is_null()) {
    flags.push_back("--cores " + cell(cores));
  }
  return flags;
}

std::string suggestions_text(const Json& job, const Json& summary) {
  std::string text;
  std::vector<std::string> for_job;
  for (const Json& use : summary.at("use")) {
    std::vector<std::string> flags = suggested_flags(use);
    if (job.at("groups").size() == 1) {
      for_job = std::move(flags);
    } else if (!flags.empty()) {
      text += compose("Suggested for group {}: {}\n", printable(cell(use.at("group"))),
                      join(flags, " "));
    }
  }
  if (const Json& limit = summary.at("suggested_time_limit_seconds"); !limit.is_null()) {
    for_job.push_back("--time-limit " + exact_duration(limit));
  }
  return for_job.empty() ? text : compose("{}Suggested: {}\n", text, join(for_job, " "));
}

std::vector<std::string> use_row(const Json& job, const Json& use) {
  const auto& groups = job.at("groups").get_ref<const Json::array_t&>();
  const Json& group = *std::ranges::find_if(
      groups, [&](const Json& each) { return each.at("name") == use.at("group"); });
  const Json& peak = use.at("peak_memory_mib");
  const Json& limit = job.at("time_limit_seconds");
  return {cell(use.at("group")), cell(use.at("attempts")),
          compose("{} of {}", peak.is_null() ? "?" : format_mib(peak),
                  format_mib(group.at("memory_mib"))),
          compose("{:.2f}{}", use.at("peak_cores").get<double>(),
                  job.at("cpu") == "reserved" ? " of " + cell(group.at("cores")) : ""),
          brief_duration(use.at("longest_seconds")) +
              (limit.is_null() ? "" : " of " + exact_duration(limit))};
}

}  // namespace

Result<Json> fetch_summary(Client& client, const Json& job) {
  Result<Json> summary = client.get(compose("/jobs/{}/summary", cell(job.at("id"))));
  if (!summary && summary.error().code == ErrorCode::kNotFound) return Json::object();
  return summary;
}

std::vector<std::string> failure_lines(const Json& job, const Json& summary) {
  const Json causes = summary.value("failures", Json::array());
  if (causes.empty() || job.at("task_counts").at("total") == 1) return {};
  Table table{"FAILED>", "TASKS", "NODE", "CAUSE"};
  std::int64_t left = job.at("task_counts").at("failed");
  for (std::size_t i = 0; i < std::min(causes.size(), kCausesListed); ++i) {
    const Json& cause = causes[i];
    table.add({cell(cause.at("count")), first_tasks_text(cause),
               cause.at("node").is_null() ? "several" : cell(cause.at("node")),
               cell(cause.at("message"))});
    left -= cause.at("count").get<std::int64_t>();
  }
  if (left > 0) table.add({std::to_string(left), "...", "-", "other causes"});
  const std::string text = table.render();
  const std::vector<std::string_view> lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

void tell_of_failure(Client& client, const Json& job) {
  print_note(outcome_text(job));
  if (job.at("task_counts").at("failed") < 2) return;
  // The exit status is the job's, whether or not its causes can be had.
  const Json summary = fetch_summary(client, job).value_or(Json::object());
  for (const std::string& line : failure_lines(job, summary)) print_note(line);
}

std::string sizing_text(const Json& job, const Json& summary) {
  if (summary.value("use", Json::array()).empty()) return "";
  Table table{"GROUP", "ATTEMPTS>", "MOST MEMORY USED>", "MOST CORES USED>", "LONGEST RUN>"};
  for (const Json& use : summary.at("use")) table.add(use_row(job, use));
  return table.render() + suggestions_text(job, summary);
}

}  // namespace heddle
