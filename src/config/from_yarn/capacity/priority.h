#pragma once

#include <cstdint>
#include <optional>

#include "config/from_yarn/access_lists.h"
#include "config/from_yarn/capacity/keys.h"
#include "config/from_yarn/plan.h"

namespace heddle::importer {

// Sets [cluster] max_priority, and returns it. Nothing if no yarn-site.xml tells.
std::optional<std::int64_t> import_max_priority(Plan& plan);

// A leaf's default_priority and priority_acl.
void import_priorities(Plan& plan, Queue& leaf, const CapacityKeys& keys,
                       std::optional<std::int64_t> cluster_max, Checking checking);

}  // namespace heddle::importer
