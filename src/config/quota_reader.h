#pragma once

#include "base/error.h"
#include "codec/json.h"
#include "core/model/queue.h"

namespace heddle {

// "25%" of every resource, or a table such as { cores = 8, memory = "25%", gpu = 1 }.
Result<Quota> as_quota(const Json& value);
// 0.25 or "25%".
Result<double> as_fraction(const Json& value);

}  // namespace heddle
