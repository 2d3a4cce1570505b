#pragma once

#include <cstdint>

#include "core/sched/ledger/ledger.h"

namespace heddle {

// Beyond this, the rounding in shares would outweigh the light side.
constexpr double kWeightRange = 1e6;

// How a job or a queue stands beside its siblings. Both the order and the shares follow from it.
struct Standing {
  std::int64_t tier = 0;  // A lower tier gets all that it wants before a higher one gets any.
  double weight = 1;      // Splits the room within a tier. Above 0.
};

Standing standing_of(const Ledger& ledger, const JobAccount& job, std::int64_t priority);
Standing standing_of(const Ledger& ledger, QueueId queue);

}  // namespace heddle
