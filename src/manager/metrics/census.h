#pragma once

#include <cstdint>
#include <map>

#include "core/lifecycle/control.h"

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

Census take_census(const Control& control);

// Those of a job that is being cancelled will never start.
inline std::int64_t waiting_tasks(const JobStatus& status) {
  return status.cancelling ? 0 : status.total().left();
}

}  // namespace heddle
