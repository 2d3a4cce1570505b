#include "cli/job_text.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/output.h"
#include "os/event_loop.h"

namespace heddle {

std::string state_text(const std::string& state, bool cancelling) {
  return cancelling ? "cancelling" : state;
}

std::string state_text(const Json& job) {
  return state_text(cell(job.at("state")), job.at("cancelling") == true);
}

std::string task_name(const Json& task) {
  return cell(task.at("group")) + "." + cell(task.at("index"));
}

std::string counts_text(const Json& task_counts) {
  std::vector<std::string> parts;
  for (const char* const state : {"running", "pending", "succeeded", "failed", "cancelled"}) {
    const std::int64_t count = task_counts.at(state);
    if (count > 0) parts.push_back(compose("{} {}", count, state));
  }
  return join(parts, ", ");
}

std::string outcome_text(const Json& job) {
  const std::string subject = "job " + cell(job.at("id"));
  const Json& state = job.at("state");
  if (state == "succeeded") return subject + " succeeded";
  if (state == "cancelled") {
    const Json reason = job.value("cancel_reason", Json());
    return compose("{} was cancelled{}", subject, reason.is_null() ? "" : ": " + cell(reason));
  }
  if (state != "failed") return compose("{} is {}", subject, state_text(job));
  const Json& counts = job.at("task_counts");
  const std::string extent =
      counts.at("total") == 1 || !job.at("application_id").is_null()
          ? ""
          : compose(" in {} of {} tasks", cell(counts.at("failed")), cell(counts.at("total")));
  return compose("{} failed{}: {}", subject, extent, cell(job.at("failure").at("message")));
}

std::string notice_text(const Json& notice) {
  const std::string taker = cell(notice.at("description"));
  if (notice.at("called_off") == true) return compose("for {}; the kill was called off", taker);
  return compose(
      "for {}; notice at {}, with {} of grace", taker, local_time(notice.at("given_at")),
      brief_duration(notice.at("kill_at").get<double>() - notice.at("given_at").get<double>()));
}

std::string names_text(const Json& names) {
  return names.empty() ? "-" : join(names.get<std::vector<std::string>>(), ",");
}

std::string run_time_text(std::optional<double> started_at, std::optional<double> ended_at) {
  if (!started_at) return "-";
  return brief_duration(ended_at.value_or(to_seconds(wall_time().time_since_epoch())) -
                        *started_at);
}

std::string run_time_text(const Json& timed) {
  const auto time = [&](const char* name) {
    return timed.at(name).is_null() ? std::nullopt : std::optional(timed.at(name).get<double>());
  };
  return run_time_text(time("started_at"), time("ended_at"));
}

}  // namespace heddle
