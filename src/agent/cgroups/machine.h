#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agent/cgroups/cgroup_fs.h"

namespace heddle {

// What this process may use: the machine's, or less under a CPU affinity or a cgroup limit.
struct Machine {
  std::string name;
  std::int64_t millicores = 0;
  std::int64_t memory_mib = 0;
};

Machine inspect_machine();

struct Capability {
  std::string name;
  bool enforced = false;
  std::string detail;
};

struct Enforcement {
  int cgroup_version = 0;
  std::vector<std::string> cgroups;  // The folders above all tasks.
  std::vector<Capability> capabilities;
  std::string remedy;  // Empty if all is enforced.
};

// What can be enforced for tasks beneath `top`.
Enforcement inspect_enforcement(const Cgroup& top, bool cgroups_wanted);

}  // namespace heddle
