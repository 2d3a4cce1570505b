#include "referee/properties/safety.h"

#include <algorithm>

#include "base/text.h"
#include "referee/room.h"

namespace heddle::referee {

void Safety::before(const Entry& entry) {
  if (entry.kind != Entry::Kind::kStart || entry.job != starting_gang_) check_gang_is_whole();
  if (entry.kind == Entry::Kind::kStart) check_start(entry);
  if (entry.kind == Entry::Kind::kNotice) check_notice(entry);
  if (entry.kind == Entry::Kind::kPreempt) check_kill(entry);
}

void Safety::after_instant(Millis /*next*/) { check_gang_is_whole(); }

void Safety::check_gang_is_whole() {
  if (!starting_gang_) return;
  if (state.jobs[*starting_gang_].running != model.jobs[*starting_gang_].tasks()) {
    fault(*starting_gang_, "is a gang, and only a part of it starts");
  }
  starting_gang_.reset();
}

void Safety::check_start(const Entry& entry) {
  const Job& job = model.jobs[entry.job];
  if (!state.waits(entry.job, entry.group)) fault(entry.job, "starts a task that does not wait");
  if (job.is_gang) starting_gang_ = entry.job;
  const std::string_view obstacle = obstacle_to({.job = entry.job,
                                                 .group = entry.group,
                                                 .node = entry.node,
                                                 .need = job.groups[entry.group].need});
  if (!obstacle.empty()) {
    fault(entry.job, compose("starts on n{} against {}", entry.node, obstacle));
  }
}

std::string_view Safety::obstacle_to(const Task& task) const {
  if (const auto found = obstacle_on_node(state, task, state.tasks); !found.empty()) return found;
  if (exceeds_master_share(task)) return "max_master_share";
  if (exceeds_user_factor(task)) return "user_limit_factor";
  return obstacle_in_queues(state, state.most, task, state.tasks);
}

bool Safety::exceeds_master_share(const Task& task) const {
  if (!state.group_of(task).is_master) return false;
  const std::size_t partition = state.partition_of(task);
  for (const std::size_t queue : model.lineage(state.jobs[task.job].queue)) {
    Amount held{};
    for (const Task& other : state.tasks) {
      if (state.group_of(other).is_master && state.partition_of(other) == partition &&
          model.is_within(state.jobs[other.job].queue, queue)) {
        add(held, other.need);
      }
    }
    if (held == Amount{}) continue;  // The first is always let in.
    const std::int64_t percent = state.queues[queue].rules.master_percent;
    const bool is_over = std::ranges::any_of(kResources, [&](std::size_t resource) {
      const std::int64_t cap =
          (state.most[partition][queue].ceiling[resource] * percent + 99) / 100;
      return task.need[resource] > 0 && held[resource] + task.need[resource] > cap;
    });
    if (is_over) return true;
  }
  return false;
}

// It is checked where the leaf has a guarantee. First tasks, gangs and workers may pass it.
bool Safety::exceeds_user_factor(const Task& task) const {
  const Job& job = model.jobs[task.job];
  const std::size_t leaf = state.jobs[task.job].queue;
  const std::int64_t factor = state.queues[leaf].rules.user_limit_factor;
  const std::size_t partition = state.partition_of(task);
  if (factor == 0 || job.is_gang || job.groups[0].is_master) return false;
  Amount held{};
  for (const Task& other : state.tasks) {
    if (state.jobs[other.job].queue == leaf && model.jobs[other.job].user == job.user &&
        state.partition_of(other) == partition && !state.group_of(other).is_master) {
      add(held, other.need);
    }
  }
  const std::int64_t weight = job.user == 0 ? kMostUserWeight : 1;
  bool is_over = false;
  for (const std::size_t resource : kResources) {
    if (task.need[resource] == 0) continue;
    if (held[resource] == 0) return false;
    if (resource == kGpus) continue;  // A guarantee of them can shrink to none, and so to no limit.
    const std::int64_t limit = state.most[partition][leaf].min[resource] * factor * weight;
    // One that allows all of a partition is no limit, though idle tasks find room beyond it.
    if (partition == 0 && partition_of(state.queues, kExclusiveLabel) == 1 &&
        limit >= state.least[0][kRoot].ceiling[resource]) {
      continue;
    }
    is_over = is_over || held[resource] + task.need[resource] > limit;
  }
  return is_over;
}

void Safety::check_notice(const Entry& entry) {
  const Job& job = model.jobs[entry.job];
  const Rules& rules = state.rules_of(entry.job);
  // A notice that passes to another taker keeps its deadline.
  const Entry* const earlier = state.find(entry)->notice;
  const bool is_new = earlier == nullptr || earlier->kill_at != entry.kill_at;
  if (is_new && entry.kill_at < entry.at + std::min(job.grace, rules.max_grace)) {
    fault(entry.job, "gets a notice that is shorter than its grace");
  }
  if (!rules.preemptible && job.cpu != Cpu::kIdle && entry.ground != Entry::Ground::kDeadlock) {
    fault(entry.job, "gets notice, though its queue is not preemptible");
  }
}

void Safety::check_kill(const Entry& entry) {
  const Task& task = *state.find(entry);
  if (task.notice == nullptr) {
    fault(entry.job, "is preempted without notice");
    return;
  }
  const Group& group = state.group_of(task);
  const Job& job = model.jobs[entry.job];
  // Saved work shortens a run, so one that checkpoints may end by itself at any time.
  const bool may_end_by_itself =
      group.checkpoint != kNever ||
      entry.at >= task.started + std::min(group.duration, job.time_limit);
  if (entry.at < task.notice->kill_at && !may_end_by_itself) {
    fault(entry.job, "is killed before its grace is over");
  }
}

void Safety::fault(std::size_t job, std::string_view what) {
  verdict.add(kSafety, state.now, compose("{} {}", name_of_job(job), what));
}

}  // namespace heddle::referee
