#pragma once

#include <optional>
#include <string>

#include "agent/cgroups/cgroup_tree.h"
#include "agent/supervisor/agent_files.h"
#include "base/error.h"

namespace heddle {

// Whether `folder` is a copy of the one that wrote `state`, whose cgroups are then not ours.
bool is_copy(const std::string& folder, const std::optional<AgentState>& state);

struct CgroupChoice {
  bool wanted = true;
  // On v2, a cgroup to use in place of this process's own, from which a relative path starts.
  std::optional<std::string> apart;
};

// Opens the cgroup subtree of the agent's folder, and records where it is. That is beneath the
// chosen cgroup, unless tasks survive in the previous one: weights count only within a tree.
Result<CgroupTree> open_cgroup_home(const std::string& folder,
                                    const std::optional<AgentState>& previous,
                                    const CgroupChoice& choice, bool tasks_survive);

}  // namespace heddle
