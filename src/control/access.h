#pragma once

#include "model/cluster.h"
#include "model/error.h"
#include "model/job.h"

namespace heddle {

// Root, and the user who runs the daemon.
bool is_admin(const ClusterSpec& cluster, const User& caller);
// A daemon that is not root cannot become anyone else, so it serves its own user alone.
Result<> check_served(const ClusterSpec& cluster, const User& caller);
// Reading a job, its logs included, and changing it take the same right.
Result<> check_access(const ClusterSpec& cluster, const User& caller, const Job& job);
bool may_see_environment(const User& caller, const Job& job);

}  // namespace heddle
