// The part of VictimSearch that says where to look.

#include <algorithm>

#include "core/sched/preempt/victim_search.h"

namespace heddle {
namespace {

// With a possible victim for every so many nodes, a look at each in turn soon finds enough.
constexpr std::size_t kNodesPerVictim = 4;

void sort_each_once(std::vector<NodeId>& nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
}

}  // namespace

bool VictimSearch::has_ground_against(const Grounds& grounds, JobSlot victim) {
  ++effort_;
  const JobAccount& job = ledger_.jobs[victim];
  if (job.used[kSlotKind] == 0) return false;
  return std::ranges::any_of(job.groups, [&](const Request& request) {
    const bool is_whole = job.gang_size > 0 || request.need.is_master;
    return grounds.against(victim, is_whole ? job.used : request.need.shape).has_value();
  });
}

bool VictimSearch::has_any_ground(const Room& wanted) {
  const Grounds grounds(ledger_, shares_, taker_, wanted);
  return victim_index_.any_job(grounds, kRootQueue,
                               [&](JobSlot job) { return has_ground_against(grounds, job); });
}

std::vector<NodeId> VictimSearch::nodes_with_victims(const Grounds& grounds, QueueId top) {
  std::vector<JobSlot> victims;
  std::size_t tasks = 0;
  const auto add_until_many = [&](JobSlot job) {
    if (!has_ground_against(grounds, job)) return false;
    victims.push_back(job);
    tasks += static_cast<std::size_t>(ledger_.jobs[job].used[kSlotKind]);
    return tasks * kNodesPerVictim > ledger_.nodes.size();
  };
  if (ledger_.nodes.size() <= kFewNodes || victim_index_.any_job(grounds, top, add_until_many)) {
    return ledger_.nodes.ids();
  }
  std::vector<NodeId> nodes;
  for (const JobSlot job : victims) {
    std::ranges::copy(victim_index_.nodes_of(job), std::back_inserter(nodes));
  }
  sort_each_once(nodes);
  return nodes;
}

std::vector<NodeId> VictimSearch::nodes_worth_a_look(const Room& wanted) {
  const JobAccount& job = ledger_.jobs[taker_];
  // Nodes that could each take one of a gang's tasks may not serve together.
  if (job.gang_size > 0) return ledger_.nodes.ids();
  // A free node that a label_max closes may be opened by a victim elsewhere.
  if (ledger_.queue(job.queue).limits_labels) return ledger_.nodes.ids();
  std::vector<NodeId> nodes =
      nodes_with_victims(Grounds(ledger_, shares_, taker_, wanted), kRootQueue);
  if (nodes.size() == ledger_.nodes.size()) return nodes;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    std::int64_t left = job.groups[group].waiting;
    if (left == 0) continue;
    std::ignore = ledger_.nodes.find(job.groups[group].need.shape, [&](NodeId node) {
      ++effort_;
      if (!trial_.has_place(taker_, {.group = group, .node = node})) return false;
      nodes.push_back(node);
      return --left == 0 && !job.groups[group].has_rules;
    });
  }
  sort_each_once(nodes);
  return nodes;
}

}  // namespace heddle
