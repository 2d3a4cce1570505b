#pragma once

#include <vector>

#include "referee/model.h"

namespace heddle::referee {

// The exclusive label makes partition 1, if some queue has a `label_min`. The rest is partition 0.
constexpr std::size_t kPartitions = 2;
std::size_t partition_of(const std::vector<Queue>& queues, Names labels);

// A queue's quotas in one partition, as amounts. A resource that one does not name is kUnlimited.
struct Limits {
  Amount min = kNoLimit;  // As configured: guarantees that shrink are not worked out.
  Amount max = kNoLimit;
  Amount user_max = kNoLimit;
  Amount label_max = kNoLimit;  // These two go by the nodes, and are the same in each partition.
  Amount partition_max = kNoLimit;
  Amount ceiling = kNoLimit;  // The least of the partition and of every limit down to this one.
};

// The docs do not say how a percentage is rounded. So what must fit is judged by limits that are
// rounded down, and what must not be exceeded by limits that are rounded up.
enum class Rounding : std::uint8_t { kDown, kUp };

// By queue.
std::vector<Limits> resolve_limits(const std::vector<Queue>& queues, const std::vector<Node>& nodes,
                                   Rounding rounding, std::size_t partition = 0);

Amount least_of(Amount one, const Amount& other);

}  // namespace heddle::referee
