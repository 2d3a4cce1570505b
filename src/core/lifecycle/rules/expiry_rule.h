#pragma once

#include <optional>
#include <vector>

#include "core/model/retention.h"

namespace heddle {

struct ExpiryPlan {
  std::vector<JobId> expired;
  // When the first of the others expires, unless more jobs end. Nothing if `oldest` holds no other.
  std::optional<Time> next;
};

// Jobs expire in the order in which they ended: after `keep`, or after `min_keep` while there are
// too many jobs or attempts.
ExpiryPlan plan_expiry(const Retention& rule, const KeptJobs& kept, Time now);

}  // namespace heddle
