#include "agent/cgroup_home.h"

#include <sys/stat.h>

#include <algorithm>

#include "model/text.h"
#include "os/files.h"
#include "os/identity.h"

namespace heddle {
namespace {

std::string id_of_folder(const std::string& folder) {
  struct stat facts{};
  ::stat(folder.c_str(), &facts);
  return compose("{}:{}", facts.st_dev, facts.st_ino);
}

}  // namespace

bool is_copy(const std::string& folder, const std::optional<AgentState>& state) {
  return state && state->folder_id != id_of_folder(folder);
}

Result<CgroupTree> open_cgroup_home(const std::string& folder,
                                    const std::optional<AgentState>& previous, bool cgroups_wanted,
                                    bool tasks_survive) {
  AgentState state{.folder_id = id_of_folder(folder), .cgroup_name = "heddle-" + random_hex(4)};
  Cgroup old;
  if (previous && !is_copy(folder, previous)) {
    state.cgroup_name = previous->cgroup_name;
    old = previous->cgroup;
  }

  const bool must_stay = tasks_survive && std::ranges::any_of(old.folders(), exists);
  if (cgroups_wanted) state.cgroup = own_cgroup().child(state.cgroup_name);
  if (must_stay) {
    state.cgroup = old;
  } else {
    for (const std::string& leftover : old.folders()) remove_cgroup(leftover);
  }
  // Recorded first, so that no crash leaves a cgroup that nobody knows of.
  TRY(save_agent_state(folder, state));
  return CgroupTree(state.cgroup);
}

}  // namespace heddle
