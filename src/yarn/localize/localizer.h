#pragma once

#include <vector>

#include "base/error.h"
#include "yarn/localize/sources.h"
#include "yarn/node/resource_cache.h"

namespace heddle::yarn {

// Copies, downloads or unpacks the resources of those entries that are not yet filled.
Result<> fill_entries(const std::vector<CacheEntry>& entries, Sources& sources);

// The main() of `heddled` when a container's first process runs it, as the user, to fill the cache.
// The container's order is on standard input.
int run_localizer();

}  // namespace heddle::yarn
