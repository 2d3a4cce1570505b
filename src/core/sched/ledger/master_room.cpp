#include "core/sched/ledger/master_room.h"

#include <algorithm>
#include <map>

#include "core/sched/ledger/limits.h"
#include "core/sched/ledger/node_rules.h"

namespace heddle {
namespace {

bool has_workers(const Request& request) { return request.is_listed || request.running > 0; }

// Some masters, and what they have of each node and each limit.
class MasterRoom {
 public:
  explicit MasterRoom(const Ledger& ledger) : ledger_(ledger) {}

  void add(const JobAccount& job, Spot spot) {
    const Room& shape = job.groups[spot.group].need.shape;
    const Partition partition = job.groups[spot.group].need.partition;
    on_nodes_[spot.node].push_back({.job = &job, .group = spot.group});
    for (const QueueId queue : ledger_.queue(job.queue).lineage) {
      if (!ledger_.queue(queue).limits_room) continue;
      under_[{.queue = queue, .limit = Limit::kMax, .partition = partition}] += shape;
      under_[{.queue = queue,
              .limit = Limit::kUserMax,
              .name = job.job->owner.name,
              .partition = partition}] += shape;
      for (const LabelAccount& account : ledger_.queue(queue).labels) {
        if (!account.is_among(ledger_.nodes[spot.node].spec.labels)) continue;
        under_[{.queue = queue, .limit = Limit::kLabelMax, .name = account.label}] += shape;
      }
    }
  }

  void add_running(const JobAccount& job) {
    for (const std::uint64_t serial : job.members.sorted_ids()) {
      const NodeId node = job.members.at(serial);
      const Task& task = *ledger_.find_task(node, {.job = job.job->id, .serial = serial});
      if (ledger_.request_of(task).need.is_master) add(job, {.group = task.group, .node = node});
    }
  }

  // Whether one of the job's waiting workers would fit if only these masters ran.
  [[nodiscard]] bool leaves_a_worker_room(const JobAccount& job) const {
    for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
      const Request& request = job.groups[group];
      if (request.need.is_master || !has_workers(request)) continue;
      if (!is_within_limits(job, request.need, {})) continue;
      for (std::uint32_t node = 0; node < ledger_.nodes.size(); ++node) {
        if (fits(job, {.group = group, .node = NodeId{node}})) return true;
      }
    }
    return false;
  }

 private:
  struct Master {
    const JobAccount* job = nullptr;
    std::uint32_t group = 0;
  };

  [[nodiscard]] bool fits(const JobAccount& job, Spot spot) const {
    if (!could_take(ledger_, job, spot.group, spot.node)) return false;
    const Room& shape = job.groups[spot.group].need.shape;
    Room free = ledger_.nodes[spot.node].capacity;
    if (const auto here = on_nodes_.find(spot.node); here != on_nodes_.end()) {
      for (const auto& [other, group] : here->second) {
        if (clash(job.job->spec.groups[spot.group], other->job->spec.groups[group])) return false;
        free -= other->groups[group].need.shape;
      }
    }
    const std::optional<Scope> near = job.job->spec.near;
    if (near && !job.near_places.empty() &&
        job.near_places.of(ledger_.places.of(spot.node, *near)) == 0) {
      return false;
    }
    return shape.fits_in(free) &&
           is_within_limits(job, job.groups[spot.group].need, ledger_.nodes[spot.node].spec.labels);
  }

  [[nodiscard]] bool is_within_limits(const JobAccount& job, const Need& need,
                                      const std::vector<std::string>& labels) const {
    const Partition partition = need.partition;
    const auto leaves = [&](const Room& most, const LimitId& limit) {
      const auto taken = under_.find(limit);
      return taken == under_.end() || need.shape.fits_in(most - taken->second);
    };
    return std::ranges::all_of(ledger_.queue(job.queue).lineage, [&](QueueId id) {
      const QueueAccount& queue = ledger_.queue(id);
      const auto allows = [&](const LabelAccount& account) {
        return !account.is_among(labels) ||
               leaves(account.limit,
                      {.queue = id, .limit = Limit::kLabelMax, .name = account.label});
      };
      return !queue.limits_room ||
             (leaves(queue.in(partition).limit,
                     {.queue = id, .limit = Limit::kMax, .partition = partition}) &&
              leaves(queue.in(partition).user_limit, {.queue = id,
                                                      .limit = Limit::kUserMax,
                                                      .name = job.job->owner.name,
                                                      .partition = partition}) &&
              std::ranges::all_of(queue.labels, allows));
    });
  }

  const Ledger& ledger_;
  std::map<NodeId, std::vector<Master>> on_nodes_;
  std::map<LimitId, Room> under_;
};

// Up to two of the nodes that could take a task of the group.
std::vector<NodeId> first_two_nodes(const Ledger& ledger, const JobAccount& job,
                                    std::uint32_t group) {
  std::vector<NodeId> nodes;
  for (std::uint32_t id = 0; id < ledger.nodes.size() && nodes.size() < 2; ++id) {
    if (could_take(ledger, job, group, NodeId{id})) nodes.push_back(NodeId{id});
  }
  return nodes;
}

}  // namespace

// A job whose worker has room will end, and its master's room may then serve another.
std::vector<JobSlot> find_deadlocked(const Ledger& ledger) {
  std::vector<JobSlot> stuck;
  MasterRoom at_rest(ledger);  // One that asks for nothing may stay for ever.
  for (const auto& [id, slot] : ledger.lone_masters) {
    if (ledger.jobs[slot].pending == Room{}) {
      at_rest.add_running(ledger.jobs[slot]);
    } else {
      stuck.push_back(slot);
    }
  }
  while (stuck.size() > 1) {
    MasterRoom masters = at_rest;
    for (const JobSlot slot : stuck) masters.add_running(ledger.jobs[slot]);
    const auto goes_on = [&](JobSlot slot) {
      return masters.leaves_a_worker_room(ledger.jobs[slot]);
    };
    if (std::erase_if(stuck, goes_on) == 0) return stuck;
  }
  return {};
}

bool would_block_workers(const Ledger& ledger, const JobAccount& job, Spot spot) {
  if (job.workers_node == spot.node) return true;
  const JobSlot* const slot = job.yields_to ? ledger.slots.find(*job.yields_to) : nullptr;
  if (slot == nullptr) return false;
  const JobAccount& older = ledger.jobs[*slot];
  if (older.running_masters == 0 ||
      (older.pending == Room{} && older.used[kSlotKind] == older.running_masters)) {
    return false;
  }
  MasterRoom masters(ledger);
  masters.add(job, spot);
  masters.add_running(older);
  for (const auto& [id, lone] : ledger.lone_masters) {
    if (lone != *slot) masters.add_running(ledger.jobs[lone]);
  }
  return !masters.leaves_a_worker_room(older);
}

std::optional<NodeId> find_workers_node(const Ledger& ledger, const JobAccount& job) {
  const auto master =
      std::ranges::find_if(job.groups, [](const Request& each) { return each.need.is_master; });
  if (master == job.groups.end() || job.gang_size > 0) return std::nullopt;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    if (job.groups[group].need.is_master || !job.groups[group].fits_a_node) continue;
    const std::vector<NodeId> nodes = first_two_nodes(ledger, job, group);
    if (nodes.size() != 1 ||
        ledger.nodes[nodes[0]].could_take(job.groups[group].need.shape + master->need.shape)) {
      continue;
    }
    const auto position = static_cast<std::uint32_t>(master - job.groups.begin());
    if (job.job->spec.near != Scope::kNode && first_two_nodes(ledger, job, position).size() == 2) {
      return nodes[0];
    }
  }
  return std::nullopt;
}

Room own_masters_on(const Ledger& ledger, const JobAccount& job, NodeId node) {
  Room room;
  if (job.running_masters == 0 || ledger.sites[raw(node)].masters[kSlotKind] == 0) return room;
  for (const Task& task : ledger.tasks[raw(node)]) {
    const Need& need = ledger.request_of(task).need;
    if (task.id.job == job.job->id && need.is_master) room += need.shape;
  }
  return room;
}

}  // namespace heddle
