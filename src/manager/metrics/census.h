#pragma once

#include <cstdint>
#include <map>

#include "core/lifecycle/cluster_view.h"

namespace heddle {

// The cluster at one moment, from one walk over its jobs and nodes.
struct Census {
  std::map<NodeState, std::int64_t> nodes;
  Room capacity;
  Room allocated;
  std::int64_t running_jobs = 0;
  std::int64_t pending_jobs = 0;
  std::int64_t running_tasks = 0;
  std::int64_t pending_tasks = 0;
};

Census take_census(const ClusterView& view);

}  // namespace heddle
