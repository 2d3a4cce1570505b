#include "core/sched/explain/views.h"

#include <cmath>
#include <set>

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

Room headroom_in(const Ledger& ledger, const JobAccount& job, Partition partition) {
  const std::string& owner = job.job->owner.name;
  Room room = ledger.partition_sizes[partition] - ledger.queue(kRootQueue).in(partition).used;
  for (const QueueId above : ledger.queue(job.queue).lineage) {
    const PartitionAccount& queue = ledger.queue(above).in(partition);
    room.lower_to(queue.limit - queue.used);
    const auto user = queue.users.find(owner);
    if (user != queue.users.end()) room.lower_to(queue.user_limit - user->second.used);
  }
  room.lower_to(factor_limit(ledger, job.queue, partition, owner) -
                ledger.queue(job.queue).in(partition).user(owner).used);
  if (job.job->cpu != CpuClass::kReserved) {
    room[kCoreKind] = ledger.partition_sizes[partition][kCoreKind];
  }
  room.raise_to({});
  return room;
}

}  // namespace

std::vector<QueueView> view_queues(const Ledger& ledger, const Shares& shares) {
  std::vector<QueueView> views;
  for (const QueueAccount& queue : ledger.queues) {
    Room limit = Room::each(kUnlimited);
    for (const QueueId above : queue.lineage) {
      limit.lower_to(ledger.queue(above).in(kDefaultPartition).limit);
    }
    views.push_back(
        {.share = share_amounts(ledger, shares.queues[views.size()]),
         .used = ledger.names.to_amounts(queue.used()),
         .demand = ledger.names.to_amounts(queue.used() + queue.pending()),
         .min = without_zeros(ledger.names.to_amounts(queue.in(kDefaultPartition).guarantee)),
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
  std::set<Partition> partitions;
  for (const Request& request : job.groups) {
    if (!request.need.is_master || job.groups.size() == 1) {
      partitions.insert(request.need.partition);
    }
  }
  Room room;
  for (const Partition partition : partitions) room += headroom_in(ledger, job, partition);
  if (job.job->cpu != CpuClass::kReserved) {
    for (const std::int64_t named : job.worker_millicores.values()) room[kCoreKind] -= named;
  }
  room.raise_to({});
  return {.millicores = room[kCoreKind], .memory_mib = room[kMemoryKind]};
}

}  // namespace heddle
