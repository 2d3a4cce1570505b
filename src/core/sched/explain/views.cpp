#include "core/sched/explain/views.h"

#include <cmath>

#include "core/sched/ledger/limits.h"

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

std::vector<QueueView> view_queues(const Ledger& ledger, const Shares& shares) {
  std::vector<QueueView> views;
  for (const QueueAccount& queue : ledger.queues) {
    Room limit = Room::each(kUnlimited);
    for (const QueueId above : queue.lineage) limit.lower_to(ledger.queue(above).limit);
    views.push_back({.share = share_amounts(ledger, shares.queues[views.size()]),
                     .used = ledger.names.to_amounts(queue.used),
                     .demand = ledger.names.to_amounts(queue.used + queue.pending),
                     .min = without_zeros(ledger.names.to_amounts(queue.guarantee)),
                     .max = ledger.names.to_amounts(limit)});
  }
  return views;
}

JobShare view_job(const Ledger& ledger, const Shares& shares, JobSlot slot) {
  return {.share = share_amounts(ledger, shares.jobs[slot]),
          .used = ledger.names.to_amounts(ledger.jobs[slot].used),
          .aged_priority = ledger.jobs[slot].aged_priority};
}

Resources headroom_of(const Ledger& ledger, JobId id) {
  const JobAccount& job = ledger.jobs[ledger.slots.at(id)];
  Room room = ledger.nodes.total() - ledger.queue(kRootQueue).used;
  for (const QueueId above : ledger.queue(job.queue).lineage) {
    const QueueAccount& queue = ledger.queue(above);
    room.lower_to(queue.limit - queue.used);
    const auto user = queue.users.find(job.job->owner.name);
    if (user != queue.users.end()) room.lower_to(queue.user_limit - user->second.used);
  }
  const std::string& owner = job.job->owner.name;
  room.lower_to(factor_limit(ledger, job.queue, owner) - ledger.queue(job.queue).user(owner).used);
  if (job.job->cpu != CpuClass::kReserved) {
    room[kCoreKind] = ledger.nodes.total()[kCoreKind];
    for (const std::int64_t named : job.worker_millicores.values()) room[kCoreKind] -= named;
  }
  room.raise_to({});
  return {.millicores = room[kCoreKind], .memory_mib = room[kMemoryKind]};
}

}  // namespace heddle
