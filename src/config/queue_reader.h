#pragma once

#include <cstdint>

#include "codec/fields.h"
#include "core/model/queue.h"

namespace heddle {

constexpr std::size_t kMostQueues = 100'000;

// The keys that [cluster] shares with a queue. A max_priority above `ceiling` is lowered to it.
void read_cluster_rules(Fields& fields, QueueRules& rules, std::int64_t ceiling);
// One [[queue]] table. `queue` comes with the rules that it inherits, and knows if it has children.
Result<> read_queue(const Json& table, QueueSpec& queue, std::int64_t priority_ceiling);

}  // namespace heddle
