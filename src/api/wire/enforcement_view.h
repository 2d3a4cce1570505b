#pragma once

#include "codec/json.h"
#include "core/model/enforcement.h"

namespace heddle {

// As in GET /status. `heddle doctor` makes one itself where no daemon runs.
Json enforcement_view(const Enforcement& enforcement);

}  // namespace heddle
