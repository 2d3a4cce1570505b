#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "base/error.h"
#include "core/model/attempt.h"
#include "core/model/weight_source.h"
#include "core/sched/explain/views.h"
#include "core/sched/explain/wait_reason.h"
#include "core/sched/ledger/ledger.h"
#include "core/sched/order/order.h"
#include "core/sched/order/shares.h"
#include "core/sched/order/turnaround.h"
#include "core/sched/place/shared_cores.h"
#include "core/sched/place/timeline.h"
#include "core/sched/preempt/preemption.h"

namespace heddle {

struct Placement {
  AttemptId attempt;
  std::uint32_t group = 0;
  NodeId node{};
};

struct Rulings {
  std::vector<Placement> placements;  // A gang's are together, in order of group.
  std::vector<PreemptNotice> notices;
  std::vector<AttemptId> spared;  // Their kills are called off.
};

// Decides which tasks start and where, and which give way. It is a plain value, so a copy can play
// the future through.
class Scheduler {
 public:
  explicit Scheduler(ClusterSpec cluster);
  // Another with these queues, the same nodes and what this one has learnt, but no job.
  [[nodiscard]] Scheduler with_queues(ClusterSpec cluster) const;

  // One that is made on demand. Neither call looks at a job.
  QueueId add_queue(QueueSpec spec);
  // It must have no job and no child.
  void remove_queue(QueueId id);

  void set_node(NodeId id, const NodeSpec& spec, Presence presence);
  // Adds the job, or takes in its new status. To change its queue, remove it first.
  void set_job(const std::shared_ptr<const Job>& job, const JobStatus& status, QueueId queue);
  // Whom it preempts, and who preempts it, is to be decided again.
  void reconsider(JobId id) { preemption_.reconsider(id); }
  // Its tasks must have been released.
  void remove_job(JobId id);
  // Books a task that already runs.
  void occupy(NodeId node, const Attempt& attempt);
  // Takes in its checkpoint and its cost.
  void update_task(NodeId node, const Attempt& attempt);
  // It is being stopped.
  void note_leaving(NodeId node, AttemptId id);
  void release(NodeId node, AttemptId id);
  // How long a task of a finished job ran.
  void learn(const Job& job, QueueId queue, Duration run);
  // Returns, by queue, whether it has jobs whose weight has changed with that of a queue above
  // them. Empty if none has.
  std::vector<bool> take_weights(const WeightSource& source);
  // The queues whose use or demand may have changed since the last call.
  [[nodiscard]] std::vector<QueueId> take_stirred();

  // Call once all events of this instant are in. The placements are already booked, and taken off
  // their groups' waiting tasks.
  [[nodiscard]] Rulings decide(Time now);
  // When to call decide() even if nothing happens.
  [[nodiscard]] std::optional<Time> wake_at() const;

  // What would keep a task of a job that is not in the ledger from ever starting, as things stand.
  [[nodiscard]] std::optional<WaitReason> check(const std::shared_ptr<const Job>& job,
                                                QueueId queue);

  // Refuses a move that would put the job's running tasks over a limit.
  [[nodiscard]] std::optional<Error> check_move(JobId id, QueueId queue) const;

  // These are as of the last decide().
  [[nodiscard]] std::optional<WaitReason> why_waiting(JobId id, Time now) const;
  [[nodiscard]] std::optional<Time> estimate_start(JobId id, Time now) const;
  [[nodiscard]] std::vector<QueueView> queues() const;
  [[nodiscard]] std::optional<JobShare> share_of(JobId id) const;
  // What more the job's workers could have now. Cores are those that they may still name.
  [[nodiscard]] Resources headroom(JobId id) const;
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }

 private:
  void note_change();
  void note_job(JobSlot slot);
  void note_tags(const Task& task);
  void stir(QueueId queue);

  void note_new_sibling(QueueId id);
  void take_in_quotas();
  void take_in_nodes();
  void try_gang_on_empty_nodes(JobAccount& job);
  std::optional<NoRoom> try_on_empty_nodes(JobAccount& gang);
  void review(JobSlot slot, Time now);
  void review_due_jobs(Time now);

  void make_pass(Time now);
  void take_turns(Time now);
  void serve_takers(Time now);
  bool overtake(const Claim& claim, Time now);
  [[nodiscard]] std::optional<Breach> find_limit(const JobAccount& job, std::uint32_t group,
                                                 Time now) const;
  bool judge(Turn& turn, Time now);
  [[nodiscard]] bool is_claimed(const JobAccount& job, std::uint32_t group) const;
  [[nodiscard]] bool may_hold(const Turn& turn) const;
  void let_users_go_on(QueueId leaf, Time now);
  void rule_out(ShapeClass member, Time now);
  void place(JobSlot slot, std::span<const Spot> spots, Time now);

  [[nodiscard]] std::optional<WaitReason> why_request_waits(JobSlot slot, std::uint32_t group,
                                                            Time now) const;
  [[nodiscard]] std::optional<Preempting> find_claims(JobId id) const;
  [[nodiscard]] const Shares& shares() const;
  std::optional<Time> run_until_started(JobId id, Time now);

  Ledger ledger_;
  std::optional<Ledger> bare_;  // Made when a gang needs it.
  Order order_;
  Timeline timeline_;
  Preemption preemption_;
  SharedCores shared_cores_;
  Turnaround turnaround_;
  std::set<std::pair<Time, JobSlot>> reviews_;
  std::set<std::pair<Time, JobSlot>> rank_steps_;
  std::vector<JobSlot> to_review_;
  std::vector<QueueId> stirred_;
  bool nodes_changed_ = true;
  bool quotas_changed_ = false;
  bool changed_ = true;
  mutable std::optional<Shares> shares_;

  // Of the present round.
  Rulings rulings_;
  bool pass_again_ = false;
  bool serves_idle_ = false;
  bool idle_waits_ = false;
  bool held_to_share_ = false;  // SharedCores has stopped a request.
  RuledOut ruled_out_;
  std::vector<std::pair<QueueId, unsigned>> holders_;  // With the kinds that each needs.
  std::set<std::pair<JobSlot, std::uint32_t>> without_hold_;
  // By leaf and user, the requests that a min_user_share has stopped.
  std::map<QueueId, std::map<std::string, std::set<std::pair<JobSlot, std::uint32_t>>>> held_back_;
};

}  // namespace heddle
