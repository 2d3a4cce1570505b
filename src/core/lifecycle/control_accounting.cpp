// The part of Control that the audit log and the reports of use read.

#include "core/lifecycle/control.h"

namespace heddle {

std::optional<JobRecord> Control::unfinished_job(JobId id) const {
  const LiveJob* const live = jobs_.find(id);
  if (live == nullptr) return std::nullopt;
  return JobRecord{.job = live->job, .status = live->status};
}

std::vector<UsageSpan> Control::open_usage_spans(
    Time now, Time started_before, const std::function<CpuTime(AttemptId)>& cpu_time) const {
  std::vector<UsageSpan> spans;
  for (const auto& [id, live] : jobs_) {
    for (const RunningAttempt& running : live.running.values()) {
      if (running.started >= started_before) continue;
      spans.push_back({.job = live.job,
                       .group = running.group,
                       .from = running.started,
                       .to = now,
                       .cpu_time = cpu_time(running.id)});
    }
  }
  return spans;
}

}  // namespace heddle
