#pragma once

#include <optional>
#include <utility>

#include "core/sched/ledger/ledger.h"
#include "core/sched/order/order.h"
#include "core/sched/order/review_list.h"
#include "core/sched/order/shares.h"
#include "core/sched/order/usage.h"
#include "core/sched/place/claims.h"
#include "core/sched/place/seniority.h"
#include "core/sched/place/shared_cores.h"
#include "core/sched/preempt/planner.h"
#include "core/sched/preempt/preemption.h"

namespace heddle {

// What lasts from one round to the next. Whoever changes the ledger says so here, which keeps the
// other parts in step with it.
struct SchedulerState {
  explicit SchedulerState(ClusterSpec cluster) : ledger(std::move(cluster)), order(ledger) {}

  void note_change() {
    has_changed = true;
    shares.reset();
    shared_cores.note_change();
  }
  // Its tasks, or what it waits for, have changed.
  void note_job(JobSlot slot);
  // What the limits above the leaf stop, and who claims them, is to be decided again.
  void reopen(QueueId leaf) {
    order.unbar(ledger, leaf);
    claims.reopen(ledger, leaf);
  }
  // The task has started or ended.
  void note_tags(const Task& task);
  void review(JobSlot slot, Time now);

  Ledger ledger;
  Order order;
  ReviewList reviews;
  Turnaround turnaround;
  UsageMemory usage;
  Claims claims;
  Seniority seniority;
  SharedCores shared_cores;
  Preemption preemption;
  Planner planner;
  mutable std::optional<Shares> shares;  // Worked out when a report asks for them.
  bool has_new_work = false;             // Some job has other tasks than at the last round.
  bool has_changed = true;               // Since the last round.
};

}  // namespace heddle
