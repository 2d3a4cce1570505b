#include "manager/metrics/counters.h"

#include <algorithm>

namespace heddle {

void Counters::count(const RoundObserver::Report& report) {
  const Batch& writes = report.round.writes;
  rounds_s.observe(to_seconds(report.deciding));
  if (!writes.empty()) commits_s.observe(to_seconds(report.committing));
  if (!report.is_stored) {
    ++failed_commits;
    return;
  }
  const RoundEvents& events = report.round.events;
  submitted_jobs += std::ssize(writes.new_jobs);
  starts += events.starts;
  lost_work_core_s += events.lost_work_core_s;
  for (const Duration wait : events.waits) waits_s.observe(std::max(to_seconds(wait), 0.0));
  for (const auto& [id, status] : writes.statuses) {
    if (is_over(status.state)) ++finished_jobs[status.state];
  }
  for (const Attempt& attempt : writes.attempts) {
    if (attempt.state == State::kRunning) continue;
    ++ends[attempt.reason.value_or(EndReason::kExited)];
    if (attempt.state == State::kFailed) ++failed_tasks;
    if (attempt.reason == EndReason::kPreempted && attempt.notice) {
      ++preemptions[attempt.notice->ground];
    }
  }
}

void write_counters(Exposition& page, const Counters& counters) {
  page.counter("heddle_leader_terms_total", "Times that this process has become the leader.")
      .add(counters.terms);
  page.counter("heddle_jobs_submitted_total", "Jobs admitted.").add(counters.submitted_jobs);
  page.counter("heddle_jobs_finished_total", "Jobs that have ended, by state.");
  for (const State state : {State::kSucceeded, State::kFailed, State::kCancelled}) {
    const auto found = counters.finished_jobs.find(state);
    page.add(found == counters.finished_jobs.end() ? 0 : found->second,
             {{"state", name_of(state)}});
  }
  page.counter("heddle_task_starts_total", "Attempts started.").add(counters.starts);
  add_each(page.counter("heddle_task_ends_total", "Attempts ended, by reason."), "reason",
           counters.ends);
  page.counter("heddle_task_failures_total", "Tasks that failed with no retry left.")
      .add(counters.failed_tasks);
  add_each(page.counter("heddle_preemptions_total", "Attempts preempted, by the taker's ground."),
           "ground", counters.preemptions);
  page.counter("heddle_lost_work_core_seconds_total",
               "Cores of preempted attempts, times the time since their start or checkpoint.")
      .add(counters.lost_work_core_s);
  page.histogram("heddle_job_wait_seconds", "From a job's submission to its first start.",
                 counters.waits_s);
  page.histogram("heddle_round_duration_seconds", "Time to decide a round of scheduling.",
                 counters.rounds_s);
  page.histogram("heddle_commit_duration_seconds", "Time to store a round's writes.",
                 counters.commits_s);
  page.counter("heddle_commit_failures_total", "Rounds that could not be stored.")
      .add(counters.failed_commits);
}

}  // namespace heddle
