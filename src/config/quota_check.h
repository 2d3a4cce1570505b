#pragma once

#include <optional>

#include "base/error.h"
#include "core/model/cluster.h"

namespace heddle {

std::optional<double> entry_of(const Amounts& amounts, std::string_view resource);
std::optional<double> fraction_of(const Quota& quota, std::string_view resource);

struct QueueFault {
  QueueId queue{};
  Error error;  // Its place is a key of that queue.
};

// A guarantee that is above a maximum whatever the cluster's size, or one resource name too many.
std::optional<QueueFault> find_quota_fault(const ClusterSpec& cluster);

}  // namespace heddle
