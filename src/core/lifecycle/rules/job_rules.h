#pragma once

#include "base/error.h"
#include "core/model/job.h"

namespace heddle {

// Refuses placement rules that no cluster could satisfy together.
Result<> check_rules(const JobSpec& spec);

}  // namespace heddle
