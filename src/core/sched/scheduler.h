#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/work_list.h"
#include "core/model/attempt.h"
#include "core/model/queue.h"
#include "core/sched/explain/empty_cluster.h"
#include "core/sched/explain/views.h"
#include "core/sched/explain/wait_reason.h"
#include "core/sched/pass.h"
#include "core/sched/scheduler_state.h"

namespace heddle {

struct Rulings {
  std::vector<Placement> placements;  // A gang's are together, in order of group.
  std::vector<PreemptNotice> notices;
  std::vector<AttemptId> spared;  // Their kills are called off.
};

// Decides which tasks start and where, and which give way. It takes in what has happened, and runs
// each round as a few Passes with searches for victims between them. It is a plain value, so a
// forecast can run a copy of it.
class Scheduler {
 public:
  explicit Scheduler(ClusterSpec cluster) : state_(std::move(cluster)) {}
  // Another with these queues, the same nodes and what this one has learnt, but no job.
  [[nodiscard]] Scheduler with_queues(ClusterSpec cluster) const;
  // Call once the same jobs are here, so that none loses what it has gained by waiting.
  void carry_over(const Scheduler& before);

  // One that is made on demand. Neither call looks at a job.
  QueueId add_queue(QueueSpec spec);
  // It must have no job and no child.
  void remove_queue(QueueId id);

  void set_node(NodeId id, const NodeSpec& spec, Presence presence);
  // Adds the job, or takes in its new status. To change its queue, remove it first.
  void set_job(const std::shared_ptr<const Job>& job, const JobStatus& status, QueueId queue);
  // Whom it preempts, and who preempts it, is to be decided again.
  void reconsider(JobId id) { state_.preemption.reconsider(id); }
  // Its tasks must have been released.
  void remove_job(JobId id);
  // Enters a task that already runs.
  void occupy(NodeId node, const Attempt& attempt);
  // Takes in its checkpoint and its cost.
  void update_task(NodeId node, const Attempt& attempt);
  // For a master's worker: the CPU time that it used in the `span` before `now`.
  void note_cpu_use(Time now, NodeId node, AttemptId id, CpuTime used, Duration span);
  // It is being stopped.
  void note_leaving(NodeId node, AttemptId id);
  void release(NodeId node, AttemptId id);
  // How long a finished job waited and ran.
  void learn(const Job& job, QueueId queue, Time started, Time ended);
  // Call before the first round.
  void restore_usage(const PastUseKey& key, const PastUse& past) {
    state_.usage.restore(key, past);
  }
  // Returns, by queue, whether it has jobs whose weight has changed with that of a queue above
  // them. Empty if none has.
  std::vector<bool> take_weights(const WeightSource& source);
  // The queues whose use or demand may have changed since the last call.
  [[nodiscard]] std::vector<QueueId> take_stirred() { return state_.ledger.take_stirred(); }

  // Call once all events of this instant are in. The placements are already in the ledger, and
  // taken off their groups' waiting tasks.
  [[nodiscard]] Rulings decide(Time now);
  // When to call decide() even if nothing happens.
  [[nodiscard]] std::optional<Time> wake_at() const;

  // What would keep a task of a job that is not in the ledger from ever starting, as things stand.
  [[nodiscard]] std::optional<WaitReason> check(const std::shared_ptr<const Job>& job,
                                                QueueId queue);

  // These are as of the last decide().
  [[nodiscard]] std::optional<WaitReason> why_waiting(JobId id, Time now) const;
  [[nodiscard]] std::vector<QueueView> queues() const { return view_queues(ledger(), shares()); }
  [[nodiscard]] std::optional<JobShare> share_of(JobId id) const;
  [[nodiscard]] const Ledger& ledger() const { return state_.ledger; }
  [[nodiscard]] const std::vector<Reservation>& holds() const {
    return state_.claims.reservations();
  }
  [[nodiscard]] const UsageMemory& usage() const { return state_.usage; }
  [[nodiscard]] const std::vector<PreemptClaim>& claims() const {
    return state_.preemption.claims();
  }

 private:
  void note_new_sibling(QueueId id);
  void take_in_nodes();
  void reorder_running();
  void reshape(JobSlot slot);
  [[nodiscard]] bool may_fit_otherwise(const JobAccount& gang) const;
  void take_in_quotas();
  [[nodiscard]] const Shares& shares() const;

  SchedulerState state_;
  EmptyCluster empty_cluster_;
  bool nodes_changed_ = true;
  WorkList<NodeId> changed_nodes_;
  Room ordered_total_;  // The cluster's size at the last reorder_running().
  Kind known_kinds_ = 0;
  bool quotas_changed_ = false;
};

}  // namespace heddle
