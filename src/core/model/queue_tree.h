#pragma once

// The paths of queues, and walks over their tree.

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "core/model/cluster.h"

namespace heddle {

// "research.ml" of "root.research.ml".
std::string_view without_root(std::string_view path);
// A path that a queue may have, without "root." in front.
Result<std::string> parse_queue_path(std::string_view written);
// A user's, a group's or a job's name as one name of a path. No two give the same, and none gives
// the top queue's if it `is_first` in the path.
std::string to_queue_name(std::string_view name, bool is_first);

// By QueueId.
std::vector<std::vector<QueueId>> children_by_queue(const ClusterSpec& cluster);
// Each queue is followed by those beneath it.
std::vector<QueueId> in_tree_order(const ClusterSpec& cluster);
// Stopped if it is, or one above it.
QueueState state_in_effect(const ClusterSpec& cluster, QueueId id);

}  // namespace heddle
