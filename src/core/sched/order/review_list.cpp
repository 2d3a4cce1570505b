#include "core/sched/order/review_list.h"

#include <algorithm>

namespace heddle {
namespace {

// Under a limit, room gathers as slowly as on a cluster of that size.
double part_of_reach(const Ledger& ledger, const JobAccount& job, const Need& need) {
  const QueueAccount& leaf = ledger.queue(job.queue);
  Room reach = leaf.in(need.partition).ceiling;
  for (const QueueId id : leaf.lineage) {
    reach.lower_to(ledger.queue(id).in(need.partition).user_limit);
    for (const LabelAccount& label : ledger.queue(id).labels) {
      if (label.is_among(job.job->spec.groups[0].labels)) reach.lower_to(label.limit);
    }
  }
  double most = 0;
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if (kind == kSlotKind || reach[kind] <= 0) continue;
    most = std::max(most, static_cast<double>(need.shape[kind]) / static_cast<double>(reach[kind]));
  }
  return most;
}

Turnaround::Width waiting_width(const Ledger& ledger, const JobAccount& job) {
  Room in_all;
  double at_once = 0;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const Request& request = job.groups[group];
    if (request.waiting == 0) continue;
    in_all += request.need.shape * request.waiting;
    Need need = request.need;
    need.shape = job.room_at_once_in(group, need.partition);
    at_once = std::max(at_once, part_of_reach(ledger, job, need));
  }
  return {.in_all = ledger.dominant(in_all).second, .at_once = at_once};
}

}  // namespace

void ReviewList::cancel(JobAccount& job, JobSlot slot) {
  reviews_.erase({std::exchange(job.review_at, kNoEnd), slot});
  rank_steps_.erase({std::exchange(job.ranked_until, kNoEnd), slot});
}

void ReviewList::review(Ledger& ledger, const Turnaround& turnaround, JobSlot slot, Time now) {
  JobAccount& job = ledger.jobs[slot];
  cancel(job, slot);
  const QueueRules& rules = ledger.cluster.at(job.queue).rules;
  job.aged_priority = job.priority;
  const auto review_after = [&](Duration wait) {
    const Time when = job.waiting_since.value_or(now - wait) + wait;
    if (when > now) job.review_at = std::min(job.review_at, when);
  };
  // A job that is being served does not age.
  if (job.waiting_since && rules.age_step && job.priority < rules.max_priority) {
    const Duration unserved = now - std::max(*job.waiting_since, job.last_start);
    const std::int64_t steps = std::max(unserved, Duration::zero()) / *rules.age_step;
    job.aged_priority = std::min(job.priority + steps, rules.max_priority);
    if (job.aged_priority < rules.max_priority && job.pending != Room{}) {
      job.review_at = now - unserved + (steps + 1) * *rules.age_step;
    }
  }
  if (rules.preempt_after) review_after(*rules.preempt_after);
  if (job.prefers_nodes()) review_after(kLocalityWait);
  if (job.review_at != kNoEnd) reviews_.emplace(job.review_at, slot);
  if (job.waiting_since && rules.policy == Policy::kTurnaround) {
    const Turnaround::Rank rank =
        turnaround.rank(*job.job, waiting_width(ledger, job), *job.waiting_since, now);
    job.rank = rank.key;
    job.ranked_until = rank.until.value_or(kNoEnd);
    if (rank.until) rank_steps_.emplace(job.ranked_until, slot);
  }
}

}  // namespace heddle
