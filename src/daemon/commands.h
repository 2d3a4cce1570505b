#pragma once

// The commands for which `heddle` runs `heddled`.

#include "base/error.h"
#include "cli/args/options.h"

namespace heddle {

// Each returns the program's exit status.
Result<int> up_command(const Options& options);
Result<int> manager_command(const Options& options);
Result<int> agent_command(const Options& options);
Result<int> store_command(const Options& options);

}  // namespace heddle
