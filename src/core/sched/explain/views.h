#pragma once

#include <cstdint>
#include <vector>

#include "core/model/resources.h"
#include "core/sched/order/shares.h"

namespace heddle {

// `share`, `used` and `demand` name every resource of the cluster. Only reserved cores count.
// `min` and `max` are those of the default partition.
struct QueueView {
  Amounts share;
  Amounts used;
  Amounts demand;  // Used, and waiting for room that some node could give.
  Amounts min;     // As shrunk to fit. Names only what is guaranteed.
  Amounts max;     // Names only what this queue or one above it limits.
};

struct JobShare {
  Amounts share;
  Amounts used;
  std::int64_t aged_priority = 0;
};

std::vector<QueueView> view_queues(const Ledger& ledger, const Shares& shares);
JobShare view_job(const Ledger& ledger, const Shares& shares, JobSlot slot);
// What more the job's workers could have now, in the partitions that they ask for. Cores are
// those that they may still name.
Resources headroom_of(const Ledger& ledger, JobId id);

}  // namespace heddle
