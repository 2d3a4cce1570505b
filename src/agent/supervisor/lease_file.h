#pragma once

// Until when fenced tasks may run, on the machine's uptime. The agent writes it, and each such
// task's supervisor reads it, so the fence holds even if the agent dies or hangs.

#include <string>

#include "base/error.h"
#include "core/model/node_link.h"

namespace heddle {

Result<> write_lease(const std::string& path, const Lease& lease);
// One that cannot be read has run out.
Lease read_lease(const std::string& path);

}  // namespace heddle
