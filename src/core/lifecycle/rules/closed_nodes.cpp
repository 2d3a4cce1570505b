#include "core/lifecycle/rules/closed_nodes.h"

#include <algorithm>

#include "core/sched/ledger/node_rules.h"

namespace heddle {
namespace {

bool would_suit(const Ledger& ledger, const Job& job, std::uint32_t group, NodeId id) {
  const NodeSpec& node = ledger.nodes[id].spec;
  const auto has = [&](const auto& wanted) {
    const auto found = node.resources.find(wanted.first);
    return wanted.second <= (found == node.resources.end() ? 0 : found->second);
  };
  return job.shape(group).fits_in(node.capacity) &&
         std::ranges::all_of(job.spec.groups[group].resources, has) &&
         !find_lasting_objection(ledger, job, group, id);
}

struct Suitable {
  bool any_open = false;
  ClosedNodes closed;
};

Suitable find_suitable(const Ledger& ledger, const std::vector<NodeLife>& nodes, const Job& job,
                       std::uint32_t group) {
  Suitable found;
  for (std::uint32_t number = 0; number < nodes.size(); ++number) {
    const NodeId id{number};
    const bool is_open = ledger.nodes[id].open;
    if ((is_open && found.any_open) || !would_suit(ledger, job, group, id)) continue;
    if (is_open) {
      found.any_open = true;
      continue;
    }
    std::string state(name_of(nodes[number].state(!ledger.tasks[number].empty())));
    std::ranges::replace(state, '_', ' ');
    found.closed.names[state].push_back(ledger.nodes[id].spec.name);
  }
  return found;
}

}  // namespace

std::optional<WaitReason> with_closed_nodes(const Ledger& ledger,
                                            const std::vector<NodeLife>& nodes, const Job& job,
                                            const JobStatus* status,
                                            std::optional<WaitReason> reason) {
  if (!reason) return reason;
  auto* const no_room = std::get_if<NoRoom>(&*reason);
  if (no_room == nullptr && !std::holds_alternative<NoNodes>(*reason) &&
      !std::holds_alternative<FitsNoNode>(*reason)) {
    return reason;
  }
  for (std::uint32_t group = 0; group < job.spec.groups.size(); ++group) {
    if (status != nullptr && status->groups[group].left() == 0) continue;
    Suitable found = find_suitable(ledger, nodes, job, group);
    if (no_room != nullptr) {
      if (no_room->closed.names.empty()) no_room->closed = std::move(found.closed);
    } else if (!found.any_open) {
      return found.closed.names.empty() ? std::move(reason) : std::move(found.closed);
    }
  }
  return reason;
}

}  // namespace heddle
