#include "core/sched/order/order_key.h"

#include <algorithm>

#include "core/sched/order/filling.h"

namespace heddle {
namespace {

double use_in_lane(const Ledger& ledger, const PartitionAccount& queue, Kind lane) {
  const Room& used = queue.used;
  if (lane >= kKinds) return ledger.dominant(used).second;
  const Kind beside = lane == kCoreKind ? kMemoryKind : lane;
  const double use =
      std::max(ledger.part_of_cluster(used, lane), ledger.part_of_cluster(used, beside));
  return lane < kFirstNamedKind ? use
                                : std::max(use, ledger.dominant(queue.used_with_named).second);
}

}  // namespace

WeighedKey key_of_job(const Ledger& ledger, JobSlot slot) {
  const JobAccount& job = ledger.jobs[slot];
  const Standing standing = standing_of(ledger, job, job.aged_priority, job.used + job.pending);
  WeighedKey found{
      .key = {.tier = standing.tier, .level = job.rank, .oldest = job.job->id, .who = slot}};
  const QueueRules& rules = ledger.cluster.at(job.queue).rules;
  if (rules.policy == Policy::kFair) {
    // A master alone does no work, so it does not put its job behind every newcomer.
    found.key.level =
        job.groups[0].need.passes_holds ? 0 : ledger.dominant(job.used).second / standing.weight;
    if (!rules.shares_among_users() && rules.share_by == ShareBy::kPresent) {
      found.weight = standing.weight;
    }
  }
  // The first might otherwise wait for the end of a job that it does not let go on.
  if (!rules.backfill && job.has_started &&
      (job.running_masters > 0 || ledger.queue(job.queue).limits_jobs)) {
    found.key.tier = -kUnlimited;
  }
  // And the idle class must not keep the others waiting.
  if (!rules.backfill && job.groups[0].is_idle) {
    found.key.tier =
        found.key.tier == -kUnlimited ? kStartedIdleTier : found.key.tier + (2 * kStartedIdleTier);
  }
  return found;
}

OrderKey key_in_leaf(const Ledger& ledger, const MemberAccount& member, const OrderKey& job) {
  const QueueRules& rules = ledger.cluster.at(member.queue).rules;
  if (rules.policy != Policy::kFair) return job;
  const Balance& past = member.balance;
  const double now = (ledger.dominant(member.used).second + past.handicap) / member.weight;
  const double lead = past.lead / member.weight;
  const auto by_present = rules.shares_among_users() ? std::tuple(now, lead, job.level)
                                                     : std::tuple(job.level, now, lead);
  const auto [level, second, third] = rules.share_by == ShareBy::kHistory
                                          ? std::tuple(past.used / member.weight, now, job.level)
                                          : by_present;
  return {.tier = job.tier,
          .level = level,
          .second = second,
          .third = third,
          .oldest = job.oldest,
          .who = job.who};
}

WeighedKey key_of_queue(const Ledger& ledger, QueueId id, Kind lane) {
  const QueueAccount& queue = ledger.queue(id);
  const Partition partition = partition_of_lane(lane);
  const PartitionAccount& own = queue.in(partition);
  const Standing standing = standing_of(ledger, id, partition, own.demand());
  const double level =
      (use_in_lane(ledger, own, lane) + queue.balance_in_lane(lane).handicap) / standing.weight;
  if (ledger.cluster.at(ledger.cluster.at(id).parent).rules.share_by == ShareBy::kPresent) {
    return {.key = {.tier = standing.tier, .level = level, .who = raw(id)},
            .weight = standing.weight};
  }
  return {.key = {.tier = standing.tier,
                  .level = queue.balance_in_lane(lane).used /
                           standing_of(ledger, id, partition, Room{}).weight,
                  .second = level,
                  .who = raw(id)}};
}

// By how much of its guarantee the queue uses, in that resource of the lane's of which it uses
// most.
OrderKey guaranteed_key_of(const Ledger& ledger, QueueId id, Kind lane) {
  const QueueAccount& queue = ledger.queue(id);
  const Room& used = queue.in(partition_of_lane(lane)).used;
  const Room& guarantee = queue.in(partition_of_lane(lane)).guarantee;
  double most = 0;
  for (Kind kind = 0; kind < kKinds; ++kind) {
    const bool is_of_lane = lane >= kKinds || kind == lane || kind == kMemoryKind ||
                            (kind == kCoreKind && lane != kMemoryKind);
    if (!is_of_lane || guarantee[kind] == 0) continue;
    most = std::max(most, static_cast<double>(used[kind]) / static_cast<double>(guarantee[kind]));
  }
  return {.tier = kGuaranteedTier,
          .level = most,
          .second = queue.balance_in_lane(lane).handicap,
          .who = raw(id)};
}

}  // namespace heddle
