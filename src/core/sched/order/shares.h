#pragma once

#include <vector>

#include "core/sched/ledger/ledger.h"
#include "core/sched/order/filling.h"

namespace heddle {

// What each would have if tasks could be split and room changed hands at once. Placement needs only
// the order, which leads to the same; so these are worked out only when they are asked for.
struct Shares {
  struct InPartition {
    std::vector<Parts> queues;
    // By slot: the part of its demand that limits on users, labels and jobs let count.
    std::vector<double> admitted;
  };

  std::vector<InPartition> partitions;
  // These are sums over the partitions.
  std::vector<Parts> queues;
  std::vector<Parts> jobs;     // By slot.
  std::vector<Parts> members;  // By slot, in the leaves that are shared among users.

  [[nodiscard]] const Parts& of(QueueId id, Partition partition) const {
    return partitions[partition].queues[raw(id)];
  }
};

// For what runs and waits now, with priorities as they have aged.
Shares compute_shares(const Ledger& ledger);
// For the standing demand, without age. No preemption changes these.
Shares compute_standing_shares(const Ledger& ledger);
// How many of the group's tasks are unfinished and could run at once. A gang's all count.
std::int64_t count_standing(const Ledger& ledger, const JobAccount& job, std::uint32_t group);
Room standing_demand(const Ledger& ledger, const JobAccount& job);

// Its parent is at the position of that one's id.
Contender contender_of(const Ledger& ledger, QueueId id, Partition partition, const Room& demand);
// One for each queue, at the position of its id.
std::vector<Contender> contenders_of_queues(const Ledger& ledger, Partition partition);
Parts to_parts(const Ledger& ledger, const Room& room);

}  // namespace heddle
