#include "referee/room.h"

#include <algorithm>
#include <set>

namespace heddle::referee {
namespace {

// Only the resources that the task needs count, since a lowered limit may be exceeded already.
bool exceeds(const Amount& used, const Amount& need, const Amount& limit) {
  return std::ranges::any_of(kResources, [&](std::size_t resource) {
    return need[resource] > 0 && used[resource] + need[resource] > limit[resource];
  });
}

bool share_place(const Model& model, Place place, std::size_t one, std::size_t other) {
  if (place == Place::kRack) return model.nodes[one].rack == model.nodes[other].rack;
  return place == Place::kAnywhere || one == other;
}

std::string_view obstacle_in_own_job(const State& state, const Task& task,
                                     std::span<const Task> others) {
  const Group& group = state.group_of(task);
  const Place near = state.model.jobs[task.job].near;
  std::int64_t on_node = 0;
  for (const Task& other : others) {
    if (other.job != task.job) continue;
    if (!share_place(state.model, near, task.node, other.node)) return "near";
    if (other.group != task.group) continue;
    if (group.spread != Place::kAnywhere &&
        share_place(state.model, group.spread, task.node, other.node)) {
      return "spread";
    }
    if (other.node == task.node) ++on_node;
  }
  return on_node >= group.max_per_node ? "max_per_node" : "";
}

std::string_view obstacle_in_amounts(const State& state, std::size_t queue, const Limits& limits,
                                     const Task& task, std::span<const Task> others) {
  const Model& model = state.model;
  const auto is_on = [&](const Task& each, Names label) {
    return (model.nodes[each.node].labels & label) != 0;
  };
  Amount all{};
  Amount of_user{};
  Amount labelled{};
  Amount exclusive{};
  for (const Task& other : others) {
    if (!model.is_within(state.jobs[other.job].queue, queue)) continue;
    if (is_on(other, kLimitedLabel)) add(labelled, other.need);
    if (is_on(other, kExclusiveLabel)) add(exclusive, other.need);
    if (state.partition_of(other) != state.partition_of(task)) continue;
    add(all, other.need);
    if (model.jobs[other.job].user == model.jobs[task.job].user) add(of_user, other.need);
  }
  if (exceeds(all, task.need, limits.max)) return "max";
  if (exceeds(of_user, task.need, limits.user_max)) return "user_max";
  const bool is_over =
      (is_on(task, kLimitedLabel) && exceeds(labelled, task.need, limits.label_max)) ||
      (is_on(task, kExclusiveLabel) && exceeds(exclusive, task.need, limits.partition_max));
  return is_over ? "label_max" : "";
}

std::string_view obstacle_in_job_counts(const State& state, std::size_t queue, const Task& task,
                                        std::span<const Task> others) {
  const std::size_t user = state.model.jobs[task.job].user;
  const std::int64_t most = state.queues[queue].max_running_jobs;
  const std::int64_t most_of_user = state.queues[queue].running_jobs_of(user);
  if (most == kUnlimited && most_of_user == kUnlimited) return "";
  std::set<std::size_t> running;
  for (const Task& other : others) {
    if (state.model.is_within(state.jobs[other.job].queue, queue)) running.insert(other.job);
  }
  if (running.contains(task.job)) return "";
  if (std::ssize(running) >= most) return "max_running_jobs";
  const auto of_user = std::ranges::count_if(
      running, [&](std::size_t job) { return state.model.jobs[job].user == user; });
  return of_user >= most_of_user ? "user_max_running_jobs" : "";
}

bool is_allowed(const State& state, const Task& task, std::span<const Task> others) {
  return obstacle_on_node(state, task, others).empty() &&
         obstacle_in_queues(state, state.least, task, others).empty();
}

// Puts the task on the first node that allows it, going round from `first`.
bool place_from(const State& state, std::size_t first, Task task, std::vector<Task>& others) {
  const std::size_t nodes = state.model.nodes.size();
  for (std::size_t step = 0; step < nodes; ++step) {
    task.node = (first + step) % nodes;
    if (!is_allowed(state, task, others)) continue;
    others.push_back(task);
    return true;
  }
  return false;
}

bool has_rules(const Group& group) {
  return (group.labels | group.avoid | group.with) != 0 || group.spread != Place::kAnywhere ||
         group.max_per_node != kUnlimited;
}

// Every member counts as the largest, so that the order of packing cannot matter.
bool gang_surely_fits(const State& state, std::size_t job, std::vector<Task>& others) {
  const Job& gang = state.model.jobs[job];
  Task member{.job = job};
  for (const Group& group : gang.groups) {
    if (gang.groups.size() > 1 && (has_rules(group) || group.tags != gang.groups[0].tags)) {
      return false;
    }
    for (const std::size_t resource : kResources) {
      member.need[resource] = std::max(member.need[resource], group.need[resource]);
    }
  }
  const std::size_t before = others.size();
  const std::size_t tries = gang.near == Place::kAnywhere ? 1 : state.model.nodes.size();
  for (std::size_t first = 0; first < tries; ++first) {
    others.resize(before);
    std::int64_t left = gang.tasks();
    while (left > 0 && place_from(state, first, member, others)) --left;
    if (left == 0) return true;
  }
  return false;
}

// Wherever the master may be put, each worker must fit beside it.
bool workers_surely_fit(const State& state, std::size_t job) {
  const std::vector<Group>& groups = state.model.jobs[job].groups;
  for (std::size_t node = 0; node < state.model.nodes.size(); ++node) {
    const Task master{.job = job, .node = node, .need = groups[0].need};
    if (!is_allowed(state, master, {})) continue;
    for (std::size_t group = 1; group < groups.size(); ++group) {
      if (!surely_fits(state, job, group, {master})) return false;
    }
  }
  return true;
}

// Adds the jobs that have started in the queue, of one user or of all, if there are `most` of them.
void add_place_holders(const State& state, std::size_t queue, std::optional<std::size_t> user,
                       std::int64_t most, std::vector<std::size_t>& found) {
  if (most == kUnlimited) return;
  std::vector<std::size_t> holders;
  for (const std::size_t job : state.live_jobs) {
    if (state.jobs[job].has_started && state.model.is_within(state.jobs[job].queue, queue) &&
        (!user || state.model.jobs[job].user == user)) {
      holders.push_back(job);
    }
  }
  if (std::ssize(holders) >= most) found.insert(found.end(), holders.begin(), holders.end());
}

}  // namespace

std::string_view obstacle_on_node(const State& state, const Task& task,
                                  std::span<const Task> others) {
  const Node& node = state.model.nodes[task.node];
  const Group& group = state.group_of(task);
  if (!state.is_up[task.node]) return "its node's being down";
  if ((group.labels & ~node.labels) != 0) return "labels";
  if (state.model.has_exclusive_label && (node.labels & ~group.labels & kExclusiveLabel) != 0 &&
      state.model.jobs[task.job].cpu != Cpu::kIdle) {
    return "exclusive_labels";
  }
  Amount used{};
  Names tags = 0;
  Names avoided = 0;
  for (const Task& other : others) {
    if (other.node != task.node) continue;
    add(used, other.need);
    tags |= state.group_of(other).tags;
    avoided |= state.group_of(other).avoid;
  }
  if (exceeds(used, task.need, node.capacity)) return "its node's capacity";
  if (((tags & group.avoid) | (avoided & group.tags)) != 0) return "avoid";
  if ((group.with & ~tags) != 0) return "with";
  return obstacle_in_own_job(state, task, others);
}

std::string_view obstacle_in_queues(const State& state, const AllLimits& limits, const Task& task,
                                    std::span<const Task> others) {
  for (std::size_t queue = state.jobs[task.job].queue;; queue = state.queues[queue].parent) {
    const Limits& own = limits[state.partition_of(task)][queue];
    std::string_view found = obstacle_in_job_counts(state, queue, task, others);
    const Amount on_labels = least_of(own.label_max, own.partition_max);
    if (found.empty() && least_of(own.max, least_of(own.user_max, on_labels)) != kNoLimit) {
      found = obstacle_in_amounts(state, queue, own, task, others);
    }
    if (!found.empty() || queue == kRoot) return found;
  }
}

bool surely_fits(const State& state, std::size_t job, std::size_t group, std::vector<Task> others) {
  const Job& spec = state.model.jobs[job];
  if (spec.is_gang) return gang_surely_fits(state, job, others);
  return place_from(state, 0, {.job = job, .group = group, .need = spec.groups[group].need},
                    others);
}

bool is_runnable(const State& state, std::size_t job) {
  const Job& spec = state.model.jobs[job];
  // Its first task may choose a place that does not suit the others.
  if (!spec.is_gang && spec.near != Place::kAnywhere && spec.groups.size() > 1) return false;
  for (std::size_t group = 0; group < spec.groups.size(); ++group) {
    if (!surely_fits(state, job, group, {})) return false;
  }
  return !spec.groups[0].is_master || workers_surely_fit(state, job);
}

std::vector<std::size_t> jobs_in_the_way(const State& state, std::size_t job) {
  const Job& spec = state.model.jobs[job];
  const std::size_t leaf = state.jobs[job].queue;
  std::vector<std::size_t> found;
  if (!state.jobs[job].has_started) {
    for (const std::size_t queue : state.model.lineage(leaf)) {
      const Queue& limits = state.queues[queue];
      add_place_holders(state, queue, std::nullopt, limits.max_running_jobs, found);
      add_place_holders(state, queue, spec.user, limits.running_jobs_of(spec.user), found);
    }
  }
  if (state.queues[leaf].rules.backfill) return found;
  for (const std::size_t other : state.live_jobs) {
    const bool comes_after = state.model.jobs[other].cpu == Cpu::kIdle && spec.cpu != Cpu::kIdle;
    if (other != job && state.jobs[other].queue == leaf && state.waits(other) && !comes_after) {
      found.push_back(other);
    }
  }
  return found;
}

std::set<std::size_t> all_jobs_in_the_way(const State& state, std::size_t job) {
  std::set<std::size_t> found;
  for (std::vector<std::size_t> ahead{job}; !ahead.empty();) {
    const std::size_t next = ahead.back();
    ahead.pop_back();
    if (!state.waits(next)) continue;
    for (const std::size_t other : jobs_in_the_way(state, next)) {
      const Job& spec = state.model.jobs[other];
      if (spec.role == Role::kStream && spec.at > state.model.jobs[job].at) continue;
      if (found.insert(other).second) ahead.push_back(other);
    }
  }
  return found;
}

}  // namespace heddle::referee
