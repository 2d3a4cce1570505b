#pragma once

// Bounds on what an agent says, so that a faulty one cannot overflow a sum or use up the ids.

#include "base/error.h"
#include "core/model/node_link.h"

namespace heddle {

Result<> check_claims(const NodeReport& report);
Result<> check_outcome(const Outcome& outcome);
bool is_plausible(const Usage& usage);

}  // namespace heddle
