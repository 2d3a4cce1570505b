#include "referee/properties/progress.h"

#include <algorithm>

#include "base/text.h"
#include "referee/room.h"

namespace heddle::referee {
namespace {

// A claim that gains nothing for `max_hold` is lifted for as long again, and both times double. It
// holds for good once that time exceeds a step, and the lapses before that add up to under 4 steps.
// The rest is for older claims, for draining the node, and for the task's own run.
constexpr Millis kStepsForATurn = 12;
// A queue that is ahead of its due rests between two of them.
constexpr Millis kStepsForAnEarlierTask = 3;
// Whatever the others ask for, a queue is due one in so many of its share by weight.
constexpr std::int64_t kMostShrinkingOfAShare = 8;
constexpr Millis kLongestMaxHold = 10 * kMinute;

// The longest that a task can keep its room from a job that is owed it.
Millis longest_step(const Model& model, std::size_t job) {
  const Job& own = model.jobs[job];
  Millis longest = 0;
  for (const Job& other : model.jobs) {
    if (other.role == Role::kStream && other.at > own.at) continue;  // They are like the earlier.
    for (const Group& group : other.groups) {
      if (group.duration == kNever || group.is_master) continue;
      longest = std::max(longest, group.duration + other.grace);
    }
  }
  const Millis patience = model.queues[own.queue].rules.preempt_after;
  return longest + (patience == kNever ? 0 : patience);
}

// A queue below its guarantee goes first, so the task that takes it across counts too.
bool is_below_guarantee(const Amount& used, const Amount& need, const Amount& guarantee) {
  bool is_named = false;
  for (const std::size_t resource : kResources) {
    if (need[resource] == 0 || guarantee[resource] == kUnlimited) continue;
    if (used[resource] >= guarantee[resource]) return false;
    is_named = true;
  }
  return is_named;
}

// In a resource that its `min` does not name, a queue passes on the guarantees beneath it.
Amount guarantee_of(const State& state, std::size_t top) {
  Amount guarantee = state.most[0][top].min;
  for (const std::size_t resource : kResources) {
    if (guarantee[resource] != kUnlimited) continue;
    std::int64_t beneath = 0;
    for (std::size_t other = top + 1; other < state.queues.size(); ++other) {
      const std::int64_t its = state.most[0][other].min[resource];
      if (state.model.is_within(other, top) && its != kUnlimited) beneath += its;
    }
    if (beneath > 0) guarantee[resource] = beneath;
  }
  return guarantee;
}

}  // namespace

Millis progress_bound(const Model& model, std::size_t job) {
  const Job& own = model.jobs[job];
  const Millis step = longest_step(model, job);
  const bool has_demand_weights = std::ranges::any_of(
      model.queues, [](const Queue& queue) { return queue.other_keys.contains("demand_weight"); });
  const std::int64_t share =
      model.share_by_weight(own.queue) / (has_demand_weights ? kMostShrinkingOfAShare : 1);
  const Millis age_step = model.queues[own.queue].rules.age_step;
  // After a turn with the whole cluster, its queue may have to wait until its share has caught up.
  const Millis turn = (kStepsForATurn * step) + (share == 0 ? 0 : 2 * step * kWhole / share) +
                      (age_step == kNever ? 0 : kTopPriority * age_step);
  // Another watched job may be stuck behind a task that never ends, and claim room until it lapses.
  const bool may_be_stuck = std::ranges::any_of(model.jobs, [](const Job& other) {
    return std::ranges::count(other.groups, kNever, &Group::duration) > 0;
  });
  Millis bound = may_be_stuck
                     ? kLongestMaxHold * std::ranges::count(model.jobs, Role::kWatched, &Job::role)
                     : 0;
  for (const Job& other : model.jobs) {
    if (other.role == Role::kWatched) {
      bound += turn * (other.is_gang ? 1 : other.tasks());
    } else if (other.role == Role::kStream && other.at <= own.at) {
      bound += kStepsForAnEarlierTask * other.tasks() * other.groups[0].duration;
    }
  }
  return bound;
}

void Progress::before(const Entry& entry) {
  if (entry.kind == Entry::Kind::kSubmit && model.jobs[entry.job].role == Role::kWatched) {
    clocks_[entry.job] = {.bound = progress_bound(model, entry.job)};
  }
  if (entry.kind != Entry::Kind::kPreempt || !clocks_.contains(entry.job)) return;
  // A guarantee or a higher priority has undone its turn.
  const Entry* const notice = state.find(entry)->notice;
  if (notice != nullptr &&
      (notice->ground == Entry::Ground::kGuarantee || notice->ground == Entry::Ground::kPriority)) {
    clocks_[entry.job].spent = 0;
  }
}

void Progress::after_instant(Millis next) {
  std::erase_if(clocks_, [&](const auto& each) { return !has_work_left(each.first); });
  for (auto& [job, clock] : clocks_) {
    if (clock.spent > clock.bound) continue;
    // What has an excuse to pass it takes the room that had added up.
    if (has_excuse(job)) {
      clock.spent = 0;
      continue;
    }
    clock.spent += std::min(next, log.end) - state.now;
    if (clock.spent <= clock.bound) continue;
    verdict.add(kProgress, state.now,
                compose("{} is runnable, and {} after {} without an excuse", name_of_job(job),
                        state.jobs[job].has_started ? "has not ended" : "has not started",
                        in_seconds(clock.bound)));
  }
}

// A job that has had an excuse for most of its time would not reach its bound by the end.
void Progress::at_end() {
  verdict.is_open = std::ranges::any_of(clocks_, [&](const auto& each) {
    return 2 * each.second.spent >= log.end - model.jobs[each.first].at;
  });
}

bool Progress::has_work_left(std::size_t job) const {
  return state.jobs[job].is_live &&
         (state.waits(job) || std::ranges::any_of(state.tasks, [&](const Task& task) {
            return task.job == job && !state.group_of(task).is_master;
          }));
}

bool Progress::has_excuse(std::size_t job) const {
  return has_own_excuse(job) ||
         std::ranges::any_of(all_jobs_in_the_way(state, job),
                             [&](std::size_t other) { return has_own_excuse(other); });
}

bool Progress::has_own_excuse(std::size_t job) const {
  const Job& spec = model.jobs[job];
  if (spec.cpu == Cpu::kIdle || model.share_by_weight(spec.queue) == 0) return true;
  if (!state.waits(job)) return false;
  if (is_outranked(job) || !is_runnable(state, job) || is_share_used_for_ever(job) ||
      is_guarantee_wanted(job)) {
    return true;
  }
  const std::vector<Task> immovable = immovable_tasks(job);
  for (std::size_t group = 0; !immovable.empty() && group < spec.groups.size(); ++group) {
    if (state.waits(job, group) && !surely_fits(state, job, group, immovable)) return true;
  }
  return false;
}

bool Progress::is_outranked(std::size_t job) const {
  const Rules& rules = state.rules_of(job);
  if (rules.policy == "fair" && rules.priority_mode == "factor") return false;
  return std::ranges::any_of(state.live_jobs, [&](std::size_t other) {
    return state.jobs[other].queue == state.jobs[job].queue &&
           state.jobs[other].priority > state.jobs[job].priority &&
           model.jobs[other].cpu != Cpu::kIdle;
  });
}

// Whether a job of another queue waits for room that is guaranteed to it, and so may claim any
// node.
bool Progress::is_guarantee_wanted(std::size_t job) const {
  std::vector<Amount> used(state.queues.size());
  for (const Task& task : state.tasks) {
    if (state.partition_of(task) != 0) continue;
    for (std::size_t queue = state.jobs[task.job].queue; queue != kRoot;
         queue = state.queues[queue].parent) {
      add(used[queue], task.need);
    }
  }
  return std::ranges::any_of(state.live_jobs, [&](std::size_t other) {
    if (!state.waits(other) || model.jobs[other].cpu == Cpu::kIdle ||
        state.partition_of({.job = other}) != 0) {
      return false;
    }
    for (std::size_t queue = state.jobs[other].queue;
         !model.is_within(state.jobs[job].queue, queue); queue = state.queues[queue].parent) {
      if (state.queues[queue].min.is_set() &&
          is_below_guarantee(used[queue], model.jobs[other].groups[0].need,
                             guarantee_of(state, queue))) {
        return true;
      }
    }
    return false;
  });
}

// Whether tasks that never end hold all the share of a queue that the job is in. Guarantees and
// demand weights can make a share smaller than the weights do, but not below an eighth of that.
bool Progress::is_share_used_for_ever(std::size_t job) const {
  // A `fair` leaf serves the users who have less first, and a limit on users yields only to their
  // first task.
  const Rules& rules = state.rules_of(job);
  const auto is_users_for_ever = [&](const Task& task) {
    return state.group_of(task).duration == kNever &&
           model.jobs[task.job].user == model.jobs[job].user &&
           state.jobs[task.job].queue == state.jobs[job].queue;
  };
  if ((rules.policy == "fair" || rules.user_limit_factor + rules.min_user_percent > 0) &&
      std::ranges::any_of(state.tasks, is_users_for_ever)) {
    return true;
  }
  Amount total{};
  for (const Node& node : model.nodes) add(total, node.capacity);
  const bool goes_by_weight = std::ranges::none_of(model.queues, [](const Queue& queue) {
    return queue.min.is_set() || queue.other_keys.contains("demand_weight");
  });
  for (std::size_t queue = state.jobs[job].queue; queue != kRoot;
       queue = model.queues[queue].parent) {
    Amount held{};
    for (const Task& task : state.tasks) {
      if (state.group_of(task).duration == kNever &&
          model.is_within(state.jobs[task.job].queue, queue)) {
        add(held, task.need);
      }
    }
    const std::int64_t share =
        model.share_by_weight(queue) / (goes_by_weight ? 1 : kMostShrinkingOfAShare);
    if (std::ranges::any_of(kResources, [&](std::size_t resource) {
          return held[resource] > 0 && held[resource] * kWhole >= share * total[resource];
        })) {
      return true;
    }
  }
  return false;
}

// The log does not say which of a queue's tasks are the guaranteed ones, so on each node it may be
// those that run there.
std::vector<Task> Progress::immovable_tasks(std::size_t job) const {
  std::vector<Task> found;
  std::map<std::pair<std::size_t, std::size_t>, Amount> used;  // By queue and node.
  for (const Task& task : state.tasks) {
    // A master that waits for no worker is part of no deadlock.
    const bool lingers = model.family == Family::kMasters && state.group_of(task).is_master &&
                         (!state.waits(task.job) || task.job == job);
    bool is_immovable = lingers || state.group_of(task).duration == kNever;
    for (std::size_t queue = state.jobs[task.job].queue;
         !model.is_within(state.jobs[job].queue, queue); queue = state.queues[queue].parent) {
      if (!state.queues[queue].min.is_set() || model.jobs[task.job].cpu == Cpu::kIdle ||
          state.partition_of(task) != 0) {
        continue;
      }
      Amount& before = used[{queue, task.node}];
      is_immovable =
          is_immovable || is_below_guarantee(before, task.need, guarantee_of(state, queue));
      add(before, task.need);
    }
    if (is_immovable) found.push_back(task);
  }
  return found;
}

}  // namespace heddle::referee
