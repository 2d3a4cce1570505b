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

bool is_too_much(const Retention& rule, const KeptJobs& kept);

// Every job expires after `keep`. While there are too many jobs or attempts, the user who has most
// of them loses the oldest, after `min_keep`. So one user's flood costs only that user's history.
// `users` has the heaviest users' parts of `kept`, and is needed only if that is too much.
ExpiryPlan plan_expiry(const Retention& rule, const KeptJobs& kept, std::vector<KeptJobs> users,
                       Time now);

}  // namespace heddle
