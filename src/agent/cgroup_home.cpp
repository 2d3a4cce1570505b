#include "agent/cgroup_home.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "os/files.h"
#include "os/identity.h"

namespace heddle {
namespace {

std::string id_of_folder(const std::string& folder) {
  struct stat facts{};
  ::stat(folder.c_str(), &facts);
  return compose("{}:{}", facts.st_dev, facts.st_ino);
}

Result<Cgroup> chosen_cgroup(const CgroupChoice& choice) {
  Cgroup chosen = own_cgroup();
  if (!choice.apart || chosen.version != 2) return chosen;
  const std::string path = (std::filesystem::path(chosen.accounting) / *choice.apart / "")
                               .lexically_normal()
                               .parent_path();
  if (::access((path + "/cgroup.subtree_control").c_str(), W_OK) != 0) {
    return fail({.place = "--cgroup",
                 .cause = quote(path) + " is not a cgroup that the daemon may write",
                 .remedy = "name one that is delegated to it, or leave the flag out"});
  }
  for (std::string* const member : chosen.members()) *member = path;
  return chosen;
}

}  // namespace

bool is_copy(const std::string& folder, const std::optional<AgentState>& state) {
  return state && state->folder_id != id_of_folder(folder);
}

Result<CgroupTree> open_cgroup_home(const std::string& folder,
                                    const std::optional<AgentState>& previous,
                                    const CgroupChoice& choice, bool tasks_survive) {
  AgentState state{.folder_id = id_of_folder(folder), .cgroup_name = "heddle-" + random_hex(4)};
  Cgroup old;
  if (previous && !is_copy(folder, previous)) {
    state.cgroup_name = previous->cgroup_name;
    old = previous->cgroup;
  }

  const bool must_stay = tasks_survive && std::ranges::any_of(old.folders(), exists);
  if (choice.wanted) state.cgroup = TRY(chosen_cgroup(choice)).child(state.cgroup_name);
  if (must_stay) {
    // On v1, the daemon that made the subtree may have used fewer hierarchies.
    const auto kept = old.members();
    const auto fresh = state.cgroup.members();
    for (std::size_t i = 0; i < kept.size(); ++i) {
      if (old.version == 1 && kept.at(i)->empty()) *kept.at(i) = *fresh.at(i);
    }
    state.cgroup = old;
  } else {
    for (const std::string& leftover : old.folders()) remove_cgroup(leftover);
  }
  // Recorded first, so that no crash leaves a cgroup that nobody knows of.
  TRY(save_agent_state(folder, state));
  return CgroupTree(state.cgroup, choice.apart.has_value());
}

}  // namespace heddle
