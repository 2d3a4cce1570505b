#include "core/sched/ledger/places.h"

#include <algorithm>

namespace heddle {

void Places::set_node(NodeId id, const NodeSpec& spec) {
  const bool is_new = raw(id) == of_.size();
  if (is_new) of_.emplace_back();
  const std::array<std::pair<std::string, std::string>, kScopes> names{
      {{spec.name, ""}, {spec.rack, spec.zone}, {spec.zone, ""}}};
  for (std::size_t scope = 0; scope < kScopes; ++scope) {
    std::vector<std::vector<NodeId>>& members = members_[scope];
    const Place place =
        by_name_[scope].emplace(names[scope], static_cast<Place>(members.size())).first->second;
    if (place == members.size()) members.emplace_back();
    Place& kept = of_.at(raw(id))[scope];
    if (!is_new && kept == place) continue;
    if (!is_new) members[kept].erase(std::ranges::lower_bound(members[kept], id));
    members[place].insert(std::ranges::lower_bound(members[place], id), id);
    kept = place;
  }
}

std::optional<NodeId> Places::find_node(const std::string& name) const {
  const auto& nodes = by_name_[index(Scope::kNode)];
  const auto found = nodes.find({name, ""});
  return found == nodes.end() ? std::nullopt : std::optional(NodeId{found->second});
}

}  // namespace heddle
