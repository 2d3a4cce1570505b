#include "core/sched/forecast.h"

#include <algorithm>
#include <map>
#include <set>

namespace heddle {
namespace {

// An estimate is made on the thread that schedules, so its cost is bounded. Past these, only a job
// that has a hold gets one.
constexpr std::int64_t kMostTasksCopied = 50'000;
constexpr std::int64_t kMostForecastSteps = 20'000;

// Owns a copy of the scheduler and the times at which its tasks will end, and runs it on.
class Forecast {
 public:
  explicit Forecast(Scheduler scheduler) : scheduler_(std::move(scheduler)) {
    for (std::uint32_t node = 0; node < ledger_.tasks.size(); ++node) {
      for (const Task& task : ledger_.tasks[node]) ends_[{task.end, task.id}] = NodeId{node};
    }
  }

  std::optional<Time> run_until_started(JobId id, Time now) {
    for (std::int64_t steps = 0; steps < kMostForecastSteps; ++steps) {
      for (const PreemptClaim& claim : scheduler_.claims()) expect_kills(claim, now);
      now = std::max(now, std::min(ends_.empty() ? kNoEnd : ends_.begin()->first.first,
                                   scheduler_.wake_at().value_or(kNoEnd)));
      if (now == kNoEnd) break;
      for (; !ends_.empty() && ends_.begin()->first.first <= now; ends_.erase(ends_.begin())) {
        const AttemptId attempt = ends_.begin()->first.second;
        const JobAccount& job = ledger_.jobs[ledger_.slots.at(attempt.job)];
        scheduler_.release(ends_.begin()->second, attempt);
        if (job.used == Room{} && job.pending == Room{}) scheduler_.remove_job(attempt.job);
      }
      for (const Placement& placement : scheduler_.decide(now).placements) {
        if (placement.attempt.job == id) return now;
        const JobAccount& job = ledger_.jobs[ledger_.slots.at(placement.attempt.job)];
        ends_.emplace(std::pair(job.end_of_task_started(now), placement.attempt), placement.node);
        ++steps;
      }
    }
    return std::nullopt;
  }

 private:
  // A victim is taken to use all its grace, from when the forecast first sees it.
  void expect_kills(const PreemptClaim& claim, Time now) {
    for (const Victim& victim : claim.victims) {
      const Task* const task = ledger_.find_task(victim.node, victim.id);
      if (!noticed_.insert(victim.id).second || task == nullptr) continue;
      const JobAccount& job = ledger_.jobs[task->job];
      const Time kill = now + ledger_.cluster.at(job.queue).rules.cap_grace(job.job->spec.grace);
      ends_.erase({task->end, task->id});
      ends_[{std::min(kill, task->end), task->id}] = victim.node;
    }
  }

  Scheduler scheduler_;
  const Ledger& ledger_ = scheduler_.ledger();
  std::map<std::pair<Time, AttemptId>, NodeId> ends_;
  std::set<AttemptId> noticed_;
};

}  // namespace

std::optional<Time> forecast_start(const Scheduler& scheduler, JobId id, Time now) {
  const Ledger& ledger = scheduler.ledger();
  const JobSlot* const slot = ledger.slots.find(id);
  if (slot == nullptr || ledger.jobs[*slot].pending == Room{}) return std::nullopt;
  const QueueAccount& root = ledger.queue(kRootQueue);
  if (root.used()[kSlotKind] + root.jobs <= kMostTasksCopied) {
    if (const auto start = Forecast(scheduler).run_until_started(id, now)) return start;
  }
  const auto hold = std::ranges::find(scheduler.holds(), id, &Claim::owner);
  if (hold == scheduler.holds().end() || !hold->start) return std::nullopt;
  return std::max(*hold->start, now);
}

}  // namespace heddle
