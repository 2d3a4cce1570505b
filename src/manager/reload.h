#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/user.h"

namespace heddle {

struct Reloaded {
  std::string path;
  std::vector<std::string> warnings;
};

// Has the daemon read its config file again. `caller` is for the audit log.
using Reload = std::function<Result<Reloaded>(const User& caller)>;

}  // namespace heddle
