#pragma once

#include "base/error.h"
#include "core/model/job.h"

namespace heddle {

// Whether a caller on a trusted network, who proves nothing, may act as this user. Root and the
// system's accounts are out of reach: those below uid 1000, and from 60001 to 65535.
Result<> check_may_be_claimed(const User& user);

}  // namespace heddle
