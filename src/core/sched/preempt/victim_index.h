#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/sched/ledger/ledger.h"
#include "core/sched/preempt/grounds.h"

namespace heddle {

// The jobs by queue, and their nodes, for the length of one search for claims. With it a taker
// that has few possible victims does not look at every job and task.
class VictimIndex {
 public:
  using Visit = std::function<bool(JobSlot)>;

  explicit VictimIndex(const Ledger& ledger);

  // Visits the idle jobs, and at least those others beneath `top` against which there is a ground,
  // until `visit` returns true. `top` is above the taker.
  bool any_job(const Grounds& grounds, QueueId top, const Visit& visit);
  // Where the job's tasks run. A node may come more than once.
  const std::vector<NodeId>& nodes_of(JobSlot job);

  // In the units of VictimSearch::effort().
  [[nodiscard]] std::int64_t effort() const { return effort_; }

 private:
  bool any_beneath(QueueId queue, const Visit& visit);

  const Ledger& ledger_;
  std::vector<JobSlot> idle_jobs_;
  std::vector<std::vector<JobSlot>> other_jobs_;  // By leaf.
  std::vector<std::vector<QueueId>> children_;    // Those with jobs.
  std::vector<std::vector<NodeId>> nodes_;        // By job. Made when it is first needed.
  std::int64_t effort_ = 0;
};

}  // namespace heddle
