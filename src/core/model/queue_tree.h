#pragma once

// Walks over the queues, for reports.

#include <vector>

#include "core/model/cluster.h"

namespace heddle {

// By QueueId.
std::vector<std::vector<QueueId>> children_by_queue(const ClusterSpec& cluster);
// Each queue is followed by those beneath it.
std::vector<QueueId> in_tree_order(const ClusterSpec& cluster);
// Stopped if it is, or one above it.
QueueState state_in_effect(const ClusterSpec& cluster, QueueId id);

}  // namespace heddle
