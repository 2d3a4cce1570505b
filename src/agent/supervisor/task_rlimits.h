#pragma once

#include "base/rlimits.h"

namespace heddle {

// This process's, for each of kRlimitNames.
Rlimits own_rlimits();
// Each as far as this process's hard limit allows.
void set_rlimits(const Rlimits& limits);

}  // namespace heddle
