#include "sched/future.h"

#include <algorithm>

#include "sched/node_rules.h"

namespace heddle {

void Future::end(NodeId node, Task& task) {
  if (std::exchange(task.is_gone, true)) return;
  books_.charge(node, task.job, task.group, -1);
  steps_.push_back({.ended = &task, .job = task.job, .spot = {.group = task.group, .node = node}});
}

bool Future::start(JobSlot slot, const Spot& spot) {
  JobAccount& job = books_.jobs[slot];
  if (!has_place(slot, spot) || find_limit(slot, spot.group) ||
      shared_cores_.check(books_, job.queue, job.groups[spot.group].need.shape[kCoreKind])) {
    return false;
  }
  steps_.push_back({.job = slot, .spot = spot, .opened_job = !job.has_started});
  books_.count_as_running(job, true);
  books_.charge(spot.node, slot, spot.group, 1);
  return true;
}

bool Future::start_all(JobSlot slot, const std::vector<Spot>& spots) {
  const std::size_t before = mark();
  if (std::ranges::all_of(spots, [&](const Spot& spot) { return start(slot, spot); })) return true;
  undo_to(before);
  return false;
}

bool Future::has_place(JobSlot slot, const Spot& spot) const {
  const JobAccount& job = books_.jobs[slot];
  const NodeIndex::Node& node = books_.nodes[spot.node];
  return node.open && job.groups[spot.group].need.shape.fits_in(node.free) &&
         !find_objection(books_, job, spot.group, spot.node);
}

std::optional<Breach> Future::find_limit(JobSlot slot, std::uint32_t group) const {
  const JobAccount& job = books_.jobs[slot];
  Need need = job.groups[group].need;
  need.opens_job = !job.has_started;
  return find_breach(books_, {}, job, need, kNoEnd);
}

void Future::undo_to(std::size_t mark) {
  for (; steps_.size() > mark; steps_.pop_back()) {
    const Step& step = steps_.back();
    books_.charge(step.spot.node, step.job, step.spot.group, step.ended == nullptr ? -1 : 1);
    if (step.ended != nullptr) step.ended->is_gone = false;
    if (step.opened_job) books_.count_as_running(books_.jobs[step.job], false);
  }
}

}  // namespace heddle
