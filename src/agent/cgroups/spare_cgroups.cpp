#include "agent/cgroups/spare_cgroups.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace heddle {

Cgroup SpareCgroups::keep_from(Cgroup ended) {
  if (ended.version != 1) return ended;
  for (std::string Cgroup::* const member : {&Cgroup::accounting, &Cgroup::processes}) {
    const auto is_same = [&](const std::string* other) { return *other == ended.*member; };
    const bool has_own_hierarchy = std::ranges::count_if(ended.members(), is_same) == 1;
    if (has_own_hierarchy) kept_.*member = std::exchange(ended.*member, {});
  }
  return ended;
}

void SpareCgroups::pass_to(const Cgroup& next) {
  const auto pass = [](std::string& from, const std::string& to) {
    if (!from.empty() && std::rename(from.c_str(), to.c_str()) == 0) from.clear();
  };
  if (!kept_.accounting.empty() && write_setting(kept_.accounting, "cpuacct.usage", "0")) {
    pass(kept_.accounting, next.accounting);
  }
  pass(kept_.processes, next.processes);
  remove();
}

void SpareCgroups::remove() {
  for (const std::string& folder : std::exchange(kept_, {}).folders()) remove_cgroup(folder);
}

}  // namespace heddle
