#include "core/sched/preempt/victim_index.h"

#include <algorithm>

namespace heddle {

VictimIndex::VictimIndex(const Ledger& ledger)
    : ledger_(ledger), other_jobs_(ledger.queues.size()), children_(ledger.queues.size()) {
  for (JobSlot slot = 0; slot < ledger.jobs.size(); ++slot) {
    const JobAccount& job = ledger.jobs[slot];
    if (job.used[kSlotKind] == 0) continue;
    (job.groups[0].is_idle ? idle_jobs_ : other_jobs_[raw(job.queue)]).push_back(slot);
  }
  for (std::uint32_t id = 1; id < ledger.queues.size(); ++id) {
    if (ledger.queues[id].jobs == 0) continue;
    children_[raw(ledger.cluster.queues[id].parent)].push_back(QueueId{id});
  }
  effort_ = std::ssize(ledger.jobs) + std::ssize(ledger.queues);
}

bool VictimIndex::any_job(const Grounds& grounds, QueueId top, const Visit& visit) {
  if (std::ranges::any_of(idle_jobs_, visit) || std::ranges::any_of(grounds.deadlocked(), visit)) {
    return true;
  }
  if (grounds.takes_only_idle()) return false;
  const Lineage& lineage = grounds.lineage();
  if (any_beneath(lineage[0], visit)) return true;
  for (std::size_t level = 0; lineage[level] != top; ++level) {
    if (!grounds.is_owed_at(level)) continue;
    for (const QueueId sibling : children_[raw(lineage[level + 1])]) {
      ++effort_;
      if (sibling != lineage[level] && grounds.may_take_beneath(level, sibling) &&
          any_beneath(sibling, visit)) {
        return true;
      }
    }
  }
  return false;
}

bool VictimIndex::any_beneath(QueueId queue, const Visit& visit) {
  ++effort_;
  return std::ranges::any_of(other_jobs_[raw(queue)], visit) ||
         std::ranges::any_of(children_[raw(queue)],
                             [&](QueueId child) { return any_beneath(child, visit); });
}

const std::vector<NodeId>& VictimIndex::nodes_of(JobSlot job) {
  constexpr std::int64_t kTasksPerEffort = 4;
  if (nodes_.empty()) {
    nodes_.resize(ledger_.jobs.size());
    for (std::uint32_t node = 0; node < ledger_.tasks.size(); ++node) {
      for (const Task& task : ledger_.tasks[node]) nodes_[task.job].push_back(NodeId{node});
    }
    effort_ += ledger_.queue(kRootQueue).used()[kSlotKind] / kTasksPerEffort;
  }
  return nodes_[job];
}

}  // namespace heddle
