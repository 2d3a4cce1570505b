#pragma once

// What the helper shares with the localizer.

#include <vector>

#include "base/error.h"
#include "yarn/node/resource_cache.h"
#include "yarn/proto/private.pb.h"

namespace heddle::yarn {

// Reads the order on standard input, and returns the exit status. An error is printed, and gives 1.
using ObeyOrder = Result<int> (*)(const pb::HelperOrder&);
int obey_helper_order(ObeyOrder obey);

// In the order of the container's links.
Result<std::vector<CacheEntry>> lease_resources(const pb::ContainerOrder& order);

}  // namespace heddle::yarn
