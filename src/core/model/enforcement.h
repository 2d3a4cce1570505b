#pragma once

// Which limits a node can enforce on its tasks. Its agent finds out, and the API tells.

#include <string>
#include <vector>

namespace heddle {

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

}  // namespace heddle
