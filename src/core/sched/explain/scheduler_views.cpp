// The part of Scheduler that reports shares and use.

#include <cmath>

#include "core/sched/ledger/user_limits.h"
#include "core/sched/scheduler.h"

namespace heddle {
namespace {

Amounts without_zeros(Amounts amounts) {
  std::erase_if(amounts, [](const auto& amount) { return amount.second == 0; });
  return amounts;
}

Amounts share_amounts(const Ledger& ledger, const Parts& parts) {
  Amounts amounts = ledger.names.to_amounts(ledger.nodes.total());
  for (auto& [name, amount] : amounts) {
    const double steps = name == kMemory ? 1 : 1000;
    amount = std::round(amount * parts[*ledger.names.find(name)] * steps) / steps;
  }
  return amounts;
}

}  // namespace

const Shares& Scheduler::shares() const {
  if (!shares_) shares_ = compute_shares(ledger_, /*with_age=*/true);
  return *shares_;
}

std::vector<QueueView> Scheduler::queues() const {
  std::vector<QueueView> views;
  for (const QueueAccount& queue : ledger_.queues) {
    Room limit = Room::each(kUnlimited);
    for (const QueueId above : queue.lineage) limit.lower_to(ledger_.queue(above).limit);
    views.push_back({.share = share_amounts(ledger_, shares().queues[views.size()]),
                     .used = ledger_.names.to_amounts(queue.used),
                     .demand = ledger_.names.to_amounts(queue.used + queue.pending),
                     .min = without_zeros(ledger_.names.to_amounts(queue.guarantee)),
                     .max = ledger_.names.to_amounts(limit),
                     .running_jobs = queue.running_jobs,
                     .pending_jobs = queue.jobs - queue.running_jobs});
  }
  return views;
}

std::optional<JobShare> Scheduler::share_of(JobId id) const {
  const JobSlot* const slot = ledger_.slots.find(id);
  if (slot == nullptr) return std::nullopt;
  const JobAccount& job = ledger_.jobs[*slot];
  return JobShare{.share = share_amounts(ledger_, shares().jobs[*slot]),
                  .used = ledger_.names.to_amounts(job.used),
                  .aged_priority = job.aged_priority};
}

Resources Scheduler::headroom(JobId id) const {
  const JobAccount& job = ledger_.jobs[ledger_.slots.at(id)];
  Room room = ledger_.nodes.total() - ledger_.queue(kRootQueue).used;
  for (const QueueId above : ledger_.queue(job.queue).lineage) {
    const QueueAccount& queue = ledger_.queue(above);
    room.lower_to(queue.limit - queue.used);
    const auto user = queue.users.find(job.job->owner.name);
    if (user != queue.users.end()) room.lower_to(queue.user_limit - user->second.used);
  }
  const std::string& owner = job.job->owner.name;
  room.lower_to(factor_limit(ledger_, job.queue, owner) -
                ledger_.queue(job.queue).user(owner).used);
  if (job.job->cpu != CpuClass::kReserved) {
    room[kCoreKind] = ledger_.nodes.total()[kCoreKind];
    for (const std::int64_t named : job.worker_millicores.values()) room[kCoreKind] -= named;
  }
  room.raise_to({});
  return {.millicores = room[kCoreKind], .memory_mib = room[kMemoryKind]};
}

}  // namespace heddle
