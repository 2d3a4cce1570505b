// Start estimates: a copy of the scheduler runs on, with every task ending at its time limit.

#include <algorithm>

#include "core/sched/scheduler.h"

namespace heddle {
namespace {

// An estimate is made on the thread that schedules, so its cost is bounded. Past these, only a job
// that has a hold gets one.
constexpr std::int64_t kMostTasksCopied = 50'000;
constexpr std::int64_t kMostForecastSteps = 20'000;

using Ends = std::map<std::pair<Time, AttemptId>, NodeId>;

// A victim is taken to use all its grace, from when the forecast first sees it.
void expect_kills(Ledger& ledger, const Claim& claim, Time now, std::set<AttemptId>& notices,
                  Ends& ends) {
  for (const Victim& victim : claim.victims) {
    const Task* const task = ledger.find_task(victim.node, victim.id);
    if (!notices.insert(victim.id).second || task == nullptr) continue;
    const JobAccount& job = ledger.jobs[task->job];
    const Time kill =
        now + std::min(job.job->spec.grace, ledger.cluster.at(job.queue).rules.max_grace);
    ends.erase({task->end, task->id});
    ends[{std::min(kill, task->end), task->id}] = victim.node;
  }
}

}  // namespace

std::optional<Time> Scheduler::estimate_start(JobId id, Time now) const {
  const JobSlot* const slot = ledger_.slots.find(id);
  if (slot == nullptr || ledger_.jobs[*slot].pending == Room{}) return std::nullopt;
  if (ledger_.queue(kRootQueue).used[kSlotKind] + ledger_.queue(kRootQueue).jobs <=
      kMostTasksCopied) {
    if (const std::optional<Time> start = Scheduler(*this).run_until_started(id, now)) return start;
  }
  const auto hold = std::ranges::find(timeline_.reservations(), id, &Hold::owner);
  if (hold == timeline_.reservations().end() || !hold->start) return std::nullopt;
  return std::max(*hold->start, now);
}

std::optional<Time> Scheduler::run_until_started(JobId id, Time now) {
  Ends ends;
  std::set<AttemptId> notices;
  for (std::uint32_t node = 0; node < ledger_.tasks.size(); ++node) {
    for (const Task& task : ledger_.tasks[node]) ends[{task.end, task.id}] = NodeId{node};
  }
  for (std::int64_t steps = 0; steps < kMostForecastSteps; ++steps) {
    for (const Claim& claim : preemption_.claims()) {
      expect_kills(ledger_, claim, now, notices, ends);
    }
    now = std::max(now, std::min(ends.empty() ? kNoEnd : ends.begin()->first.first,
                                 wake_at().value_or(kNoEnd)));
    if (now == kNoEnd) break;
    for (; !ends.empty() && ends.begin()->first.first <= now; ends.erase(ends.begin())) {
      const AttemptId attempt = ends.begin()->first.second;
      const JobAccount& job = ledger_.jobs[ledger_.slots.at(attempt.job)];
      release(ends.begin()->second, attempt);
      if (job.used == Room{} && job.pending == Room{}) remove_job(attempt.job);
    }
    for (const Placement& placement : decide(now).placements) {
      if (placement.attempt.job == id) return now;
      const JobAccount& job = ledger_.jobs[ledger_.slots.at(placement.attempt.job)];
      ends.emplace(std::pair(job.end_of_task_started(now), placement.attempt), placement.node);
      ++steps;
    }
  }
  return std::nullopt;
}

}  // namespace heddle
