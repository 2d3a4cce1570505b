#pragma once

#include <string>
#include <vector>

#include "core/model/cluster.h"

namespace heddle {

// Of each `min`, `max` and `label_min` that names a resource which only the nodes of other
// partitions have, so that it guarantees or limits nothing.
std::vector<std::string> warn_of_partitions(const ClusterSpec& cluster,
                                            const std::vector<NodeSpec>& nodes);

}  // namespace heddle
