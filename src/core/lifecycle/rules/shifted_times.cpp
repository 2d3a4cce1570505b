#include "core/lifecycle/rules/shifted_times.h"

namespace heddle {
namespace {

void shift(std::optional<Time>& time, Duration step) {
  if (time && *time != Time::max()) *time += step;
}

void shift(JobStatus& status, Duration step) {
  for (auto* const time :
       {&status.expiry, &status.waiting_since, &status.started, &status.retry_at}) {
    shift(*time, step);
  }
  if (!status.master) return;
  for (Time& failed : status.master->failures) failed += step;
}

void shift(Attempt& attempt, Duration step) {
  attempt.started += step;
  shift(attempt.checkpointed, step);
  if (!attempt.notice) return;
  attempt.notice->given += step;
  attempt.notice->kill_at += step;
}

}  // namespace

Batch shift_times(Snapshot snapshot, Duration step) {
  Batch writes;
  for (JobRecord& record : snapshot.jobs) {
    const auto job = std::make_shared<Job>(*record.job);
    job->submitted += step;
    job->clock_steps += step;
    writes.changed_jobs[job->id] = job;
    shift(record.status, step);
    writes.statuses.emplace_back(job->id, std::move(record.status));
  }
  for (Attempt& attempt : snapshot.attempts) {
    if (attempt.state != State::kRunning) continue;
    shift(attempt, step);
    writes.attempts.push_back(std::move(attempt));
  }
  for (NodeRecord& node : snapshot.nodes) {
    shift(node.drain_deadline, step);
    if (node.drain_deadline) writes.nodes[node.spec.name] = node;
  }
  std::optional<Time>& allowance_at = snapshot.market.allowance_at;
  shift(allowance_at, step);
  if (allowance_at) writes.market.allowance_at.emplace(allowance_at);
  return writes;
}

}  // namespace heddle
