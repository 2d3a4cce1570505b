#include "core/sched/preempt/trial_state.h"

#include <algorithm>

#include "core/sched/ledger/limits.h"
#include "core/sched/ledger/node_rules.h"

namespace heddle {

void TrialState::end(NodeId node, Task& task) {
  if (std::exchange(task.is_gone, true)) return;
  ledger_.charge(node, task.job, task.group, -1);
  steps_.push_back(
      {.task = &task, .count = -1, .job = task.job, .spot = {.group = task.group, .node = node}});
}

void TrialState::end_all(const std::vector<Victim>& victims) {
  for (const Victim& victim : victims) end(victim.node, *ledger_.find_task(victim.node, victim.id));
}

bool TrialState::keep(NodeId node, Task& task) {
  const JobAccount& job = ledger_.jobs[task.job];
  const Need& own = ledger_.request_of(task).need;
  const Need need{.shape = own.shape, .partition = own.partition};
  if (!need.shape.fits_in(ledger_.nodes[node].free) ||
      is_avoided(ledger_, job.job->spec.groups[task.group], node) ||
      find_max_breach(ledger_, {job, need}) ||
      find_label_breach(ledger_, {job, need}, ledger_.nodes[node].spec.labels) ||
      is_owed_to_same_user(job, need)) {
    return false;
  }
  task.is_gone = false;
  ledger_.charge(node, task.job, task.group, 1);
  steps_.push_back({.task = &task, .job = task.job, .spot = {.group = task.group, .node = node}});
  return true;
}

// A user may well be above a limit that moves with other users and queues. That alone is no reason
// for a task to go.
bool TrialState::is_owed_to_same_user(const JobAccount& job, const Need& need) const {
  return find_user_breach(ledger_, {job, need}) &&
         std::ranges::any_of(steps_, [&](const Step& step) {
           const JobAccount& taker = ledger_.jobs[step.job];
           return step.task == nullptr && !step.is_fence && taker.queue == job.queue &&
                  taker.groups[step.spot.group].need.partition == need.partition &&
                  taker.job->owner.name == job.job->owner.name;
         });
}

bool TrialState::start(JobSlot slot, const Spot& spot, bool is_claimed) {
  JobAccount& job = ledger_.jobs[slot];
  if (!has_place(slot, spot) ||
      (is_claimed ? StartCheck(ledger_, job).find_limit(spot.group, /*heeds_user_share=*/false)
                  : find_limit(slot, spot.group))) {
    return false;
  }
  starts_.add(slot, 1);
  steps_.push_back({.job = slot, .spot = spot, .opened_job = !job.has_started});
  ledger_.count_as_running(job, true);
  ledger_.charge(spot.node, slot, spot.group, 1);
  return true;
}

bool TrialState::start_all(JobSlot slot, const std::vector<Spot>& spots, bool is_claimed) {
  const std::size_t before = mark();
  if (std::ranges::all_of(spots, [&](const Spot& spot) { return start(slot, spot, is_claimed); })) {
    return true;
  }
  undo_to(before);
  return false;
}

void TrialState::fence(NodeId node, Room room) {
  room.lower_to(ledger_.nodes[node].free);
  room.raise_to({});
  ledger_.nodes.occupy(node, room, 0);
  fences_.push_back(room);
  steps_.push_back({.spot = {.node = node}, .is_fence = true});
}

std::optional<Breach> TrialState::find_limit(JobSlot slot, std::uint32_t group) const {
  const JobAccount& job = ledger_.jobs[slot];
  if (auto breach = StartCheck(ledger_, job).find_limit(group)) return breach;
  if (!ledger_.cluster.at(job.queue).rules.min_user_share) return std::nullopt;
  // Victims wait again. Were the room then owed to their users, it would be taken over and over.
  std::vector<const Task*> ousted;
  for (const Step& step : steps_) {
    if (step.task != nullptr && step.task->is_gone && ledger_.jobs[step.job].queue == job.queue) {
      ousted.push_back(step.task);
    }
  }
  if (ousted.empty()) return std::nullopt;
  return find_user_share_breach(ledger_, job, job.groups[group].need, {}, ousted);
}

void TrialState::undo_to(std::size_t mark) {
  for (; steps_.size() > mark; steps_.pop_back()) {
    const Step& step = steps_.back();
    if (step.is_fence) {
      ledger_.nodes.occupy(step.spot.node, fences_.back() * -1, 0);
      fences_.pop_back();
      continue;
    }
    if (step.task == nullptr) starts_.add(step.job, -1);
    ledger_.charge(step.spot.node, step.job, step.spot.group, -step.count);
    if (step.task != nullptr) step.task->is_gone = step.count > 0;
    if (step.opened_job) ledger_.count_as_running(ledger_.jobs[step.job], false);
  }
}

}  // namespace heddle
