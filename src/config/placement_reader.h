#pragma once

#include <vector>

#include "base/error.h"
#include "codec/json.h"
#include "core/model/queue.h"

namespace heddle {

// The [[placement]] tables.
Result<std::vector<QueueMapping>> as_queue_mappings(const Json& tables);

}  // namespace heddle
