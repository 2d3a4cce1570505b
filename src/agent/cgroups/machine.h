#pragma once

#include <cstdint>
#include <string>

#include "agent/cgroups/cgroup_fs.h"
#include "core/model/node_link.h"

namespace heddle {

// What this process may use: the machine's, or less under a CPU affinity or a cgroup limit.
struct Machine {
  std::string name;
  std::int64_t millicores = 0;
  std::int64_t memory_mib = 0;
};

Machine inspect_machine();

// What can be enforced for tasks beneath `top`.
Enforcement inspect_enforcement(const Cgroup& top, bool cgroups_wanted);

}  // namespace heddle
