#pragma once

#include "base/error.h"
#include "codec/json.h"
#include "config/daemon_config.h"

namespace heddle {

// The table [yarn].
Result<YarnConfig> as_yarn(const Json& table);

}  // namespace heddle
