#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/id_map.h"
#include "base/id_table.h"
#include "core/lifecycle/admission.h"
#include "core/lifecycle/deadlines.h"
#include "core/lifecycle/job_counts.h"
#include "core/lifecycle/made_queues.h"
#include "core/lifecycle/node_life.h"
#include "core/lifecycle/running_attempt.h"
#include "core/market/market.h"
#include "core/model/cluster.h"
#include "core/model/node_link.h"
#include "core/model/records.h"
#include "core/sched/cpu_plan.h"
#include "core/sched/explain/views.h"
#include "core/sched/scheduler.h"

namespace heddle {

struct Start {
  NodeId node{};
  Launch launch;
};
struct Stop {
  NodeId node{};
  AttemptId attempt;
  Urgency urgency = Urgency::kWithGrace;
};
// Send the attempt its job's notice_signal, and nothing more: the kill is a later Stop, if any.
// A job with a master gets none, since its protocol tells the master.
struct Warn {
  NodeId node{};
  AttemptId attempt;
};
struct Forget {
  NodeId node{};
  AttemptId attempt;
};
using Decision = std::variant<Start, Warn, Stop, Forget>;

// What a round did that its writes do not tell.
struct RoundEvents {
  std::int64_t starts = 0;
  std::vector<Duration> waits;  // Since submission, of the jobs that had their first start.
  double lost_work_core_s = 0;
};

// The driver's duties, in this order: make `writes` durable, send each node in `reweigh` its
// cpu_plan(), carry out the decisions, and only then acknowledge requests. If the writes fail, it
// drops this Control and builds another from the store.
struct Round {
  Batch writes;
  std::vector<NodeId> reweigh;  // In order, and each once.
  std::vector<Decision> decisions;
  std::optional<Time> wake_at;  // When to call decide() even if nothing happens.
  RoundEvents events;
};

struct Admitted {
  JobId id{};
  std::int64_t priority = 0;  // As granted.
  Warnings warnings;
  std::string queue;
  bool was_placed = false;  // A rule gave it a queue that it did not name.
};

struct JobChange {
  std::optional<std::int64_t> priority;
  std::optional<std::int64_t> cpu_shares;
  std::optional<std::string> queue;
};

// What the driver has gathered for a tick of the market.
struct TickInputs {
  std::function<CpuTime(AttemptId)> cpu_time;  // Of a running attempt, so far. May be left out.
  FileFigures files;
};

// Refuses a request about the market where there is none.
Result<> check_market(const Market& market);
// The account of a queue that is in the market now.
Result<AccountId> find_member(const Market& market, std::string_view queue);

// The life of jobs and tasks. It holds only what is unfinished; history is the store's.
class Control {
 public:
  // check_queues_kept() must have passed.
  Control(ClusterSpec cluster, const Snapshot& snapshot);
  Control(const Control&) = delete;
  Control& operator=(const Control&) = delete;
  // Teaches the `turnaround` policy about a job that finished before this Control was built.
  void recall(const JobRecord& finished);

  // Requests. One that is refused changes nothing.
  Result<Admitted> submit(Time now, User owner, JobSpec spec);
  // The job ends only when its nodes report that its tasks are gone. A finished job is left alone.
  void cancel(JobId id, Urgency urgency);
  // The caller must have passed check_access(). Its rights in the job's queue are checked here.
  Result<Warnings> change(const User& caller, JobId id, const JobChange& wanted);
  // Stops nothing that runs, even where a limit is now exceeded.
  Result<> reconfigure(ClusterSpec cluster);

  // The job is cancelled if it is still unfinished then, or at its queue's max_lifetime.
  Result<> set_expiry(JobId id, Time when);

  // The market's requests. With no rate, the queue bids the default.
  Result<Warnings> set_rate(const User& caller, std::string_view queue, std::optional<Money> rate);
  Result<> add_credit(const User& caller, std::string_view queue, Money amount);
  Result<> set_balance(std::string_view queue, Money balance);
  // Call when market().next_tick() says so. Until the first, weights follow the stored accounts.
  void tick_market(Time now, const TickInputs& inputs = {});

  // A running task's requests.
  Result<> note_checkpoint(Time now, AttemptId id);
  // One above the queue's max_preempt_cost counts as that, and draws a warning.
  Result<Warnings> set_preempt_cost(AttemptId id, double cost);

  // A master's requests, for a job that `find_master` gives its attempt for.
  // Each ask is a group's spec, with the count of further tasks wanted; `ask` tells groups apart.
  Result<> ask(JobId id, const std::vector<GroupSpec>& asks);
  // Withdraws every ask, and gives back the workers that were never launched.
  void start_over(JobId id);
  void avoid_nodes(JobId id, std::vector<std::string> names);
  Result<> launch(AttemptId id, std::string request);
  void release(AttemptId id);
  void hear_from_master(Time now, JobId id);
  void finish(Time now, JobId id, MasterResult result);
  void keep_notes(JobId id, std::string notes);
  // The driver stood still, or its clock jumped. That time is no master's silence.
  void observe_outage(Time now);
  // Stops the master's present attempt, as a failure.
  void fail_master(JobId id);

  // Gives the name to the agent that holds `key`.
  Result<> enroll_node(const std::string& name, const std::string& key);
  // At the deadline its tasks are stopped, to run elsewhere. Without one they are left to end.
  Result<> drain_node(const std::string& name, std::optional<Time> deadline);
  Result<> resume_node(const std::string& name);
  Result<> remove_node(Time now, const std::string& name);
  // Whether an agent may join with this report.
  [[nodiscard]] Result<> check_node(const NodeReport& report) const;
  // Its link has broken. It keeps its tasks, and gets no more.
  void observe_silence(const std::string& name);
  // It has been silent for its timeout.
  void lose_node(Time now, const std::string& name);

  // A NodeManager no longer honours the grants of the workers that it has not started.
  void void_grants(Time now, const std::string& name);

  // Facts. Each may come late or more than once.
  NodeId observe_node(Time now, const NodeReport& report);
  // On a NodeManager, masters launch their workers themselves.
  void observe_start(NodeId node, AttemptId id);
  void observe_end(Time now, NodeId node, AttemptId id, const Outcome& outcome);

  // Call once all requests and facts of this instant are in.
  [[nodiscard]] Round decide(Time now);

  [[nodiscard]] const ClusterSpec& cluster() const { return scheduler_.ledger().cluster; }
  [[nodiscard]] bool is_unfinished(JobId id) const { return jobs_.find(id) != nullptr; }
  // Nothing for a job that has finished. It has the changes that are not yet stored.
  [[nodiscard]] std::optional<JobRecord> unfinished_job(JobId id) const;
  // The first `limit` of them after an id, of those that `reader` may see.
  [[nodiscard]] std::vector<JobRecord> unfinished_jobs(const User& reader, JobId after,
                                                       std::int64_t limit) const;
  // Of the attempts that run and started before `started_before`, up to `now`.
  [[nodiscard]] std::vector<UsageSpan> open_usage_spans(
      Time now, Time started_before, const std::function<CpuTime(AttemptId)>& cpu_time) const;
  // Null unless it holds room. This and the next are good until the job's next start or end.
  [[nodiscard]] const RunningAttempt* find_running(AttemptId id) const;
  // Null unless the job has a master that runs and is not being stopped.
  [[nodiscard]] const RunningAttempt* find_master(JobId id) const;
  [[nodiscard]] Attempt attempt_of(const RunningAttempt& running) const {
    return running.to_attempt(spec_of_node(running.node).name);
  }
  // What more the job's workers could have now.
  [[nodiscard]] Resources headroom(JobId id) const;
  [[nodiscard]] CpuPlan cpu_plan(NodeId node) const;
  [[nodiscard]] std::optional<WaitReason> why_waiting(JobId id, Time now) const;
  // When the job's next task starts if every task runs to its time limit and nothing more arrives.
  // This plays the future through, so ask it for one job and not for each of a list.
  [[nodiscard]] std::optional<Time> estimate_start(JobId id, Time now) const;
  // By QueueId, vacant positions included.
  [[nodiscard]] std::vector<QueueView> queues() const;
  [[nodiscard]] const Market& market() const { return market_; }
  // For a caller who may submit to the queue, or to one beneath it.
  [[nodiscard]] Result<AccountId> find_own_account(const User& caller,
                                                   std::string_view queue) const;
  // Of the queue and all beneath it.
  [[nodiscard]] Losses losses_of(QueueId queue) const;
  // For a job that has a task under notice, or waits again after a preemption: who took its room.
  [[nodiscard]] std::optional<Notice> last_notice(JobId id) const;
  // Nothing for a job that has finished.
  [[nodiscard]] std::optional<JobShare> share_of(JobId id) const;
  [[nodiscard]] std::vector<std::pair<NodeId, AttemptId>> running_attempts(JobId id) const;
  [[nodiscard]] std::vector<NodeView> nodes() const;
  [[nodiscard]] NodeView view_of_node(NodeId id) const;
  // By NodeId, removed ones included. Unlike nodes(), it copies nothing.
  [[nodiscard]] const std::vector<NodeLife>& node_lives() const { return nodes_; }
  // Null if there is none.
  [[nodiscard]] const NodeLife* find_node(const std::string& name) const;
  [[nodiscard]] NodeId id_of_node(const std::string& name) const { return node_ids_.at(name); }
  [[nodiscard]] const NodeSpec& spec_of_node(NodeId id) const {
    return nodes_[raw(id)].record.spec;
  }
  [[nodiscard]] std::map<State, std::int64_t> count_jobs() const;
  [[nodiscard]] std::map<NodeState, std::int64_t> count_nodes() const;
  // The unfinished ones, in order of id.
  void visit_jobs(const std::function<void(const Job&, const JobStatus&, QueueId)>& visit) const;
  [[nodiscard]] const Ledger& ledger() const { return scheduler_.ledger(); }
  // Recounts every figure of use from the running attempts, and the money, and stops the process if
  // one differs.
  void audit() const;

 private:
  struct LiveJob {
    std::shared_ptr<const Job> job;
    JobStatus status;
    QueueId queue{};
    bool is_touched = false;
    std::string cpu_group;                           // Of its new tasks, once one has started.
    IdTable<std::uint64_t, RunningAttempt> running;  // By serial.
    // By group: the last attempts of the tasks that are to run again.
    std::map<std::uint32_t, std::deque<Attempt>> requeued;
    std::optional<Notice> last_notice;  // Of an attempt that was preempted.
  };

  Result<LiveJob*> find_live(JobId id);

  Result<Admitted> admit(Time now, User owner, JobSpec spec, QueueId queue, Warnings warnings);
  Result<> check_move(const LiveJob& live, QueueId queue, Warnings& warnings);
  Result<Warnings> apply_change(const User& caller, LiveJob& live, const JobChange& wanted,
                                QueueId queue);
  void plan_expiry(LiveJob& live, std::optional<Time> asked);
  QueueId open_queue(Destination where);
  void close_if_empty(QueueId id);
  // It has come into its queue, or is about to leave it.
  void note_entry(const LiveJob& live);
  void note_exit(const LiveJob& live);

  [[nodiscard]] static CpuClaim claim_of(const LiveJob& live, const RunningAttempt& running);
  // Gives the scheduler a job that it does not know, with its running tasks.
  void enter(const LiveJob& live);
  void move(LiveJob& live, QueueId queue);
  void learn_from(const Job& job, const JobStatus& status, QueueId queue);
  RunningAttempt& track(LiveJob& live, NodeId node, const Attempt& attempt);
  // It is to be written.
  void save(const RunningAttempt& running);
  void start(Time now, const Placement& placement);
  void send_start(LiveJob& live, const RunningAttempt& running, std::string request);
  void stop(const LiveJob& live, RunningAttempt& running, EndReason reason);
  void stop_all(LiveJob& live, EndReason reason);
  void set_deadline(RunningAttempt& running, Time when);
  void add_deadline(const Deadlines::Entry& entry);
  [[nodiscard]] bool stands(const Deadlines::Entry& entry) const;
  std::optional<Deadlines::Entry> first_deadline();
  // Its status is to be told to the scheduler, and written.
  void touch(LiveJob& live);

  NodeId node_named(const std::string& name);
  [[nodiscard]] Result<NodeId> existing_node(const std::string& name) const;
  void restore_node(const NodeRecord& record);
  void save_node(NodeId id);
  [[nodiscard]] Presence presence_of(NodeId id) const;
  void update_presence(NodeId id);
  void skip_ids_in(const NodeReport& report);
  bool end_missing(Time now, NodeId node, const NodeReport& report);
  void stop_unwanted(Time now, NodeId node, const NodeReport& report);
  void note_launch(RunningAttempt& running);
  [[nodiscard]] bool may_have_started(const RunningAttempt& running) const;
  void lose_attempt(Time now, NodeId node, AttemptId id, std::string note);
  void lose_all_on(Time now, NodeId id, const std::string& note);
  void judge_node(Time now, NodeId id, const LiveJob& live, const Attempt& attempt,
                  bool is_nodes_fault);
  std::optional<Time> ring_node_alarms(Time now);
  void promise_timeout();
  // `status` is null for a job that is being admitted.
  [[nodiscard]] std::optional<WaitReason> with_closed_nodes(const Job& job, const JobStatus* status,
                                                            std::optional<WaitReason> reason) const;

  void withdraw_asks(LiveJob& live);
  void leave_workers(LiveJob& live, const Attempt& master);
  void end_unlaunched(Time now);

  void enforce_time_limits(Time now);
  void count_end(LiveJob& live, const Attempt& attempt);

  std::size_t start_gang(Time now, std::span<const Placement> placements);
  void judge_in_gang(LiveJob& live, Attempt& attempt);
  static void regroup(JobStatus& status);

  Result<RunningAttempt*> find_task(AttemptId id);
  void give_notice(Time now, const PreemptNotice& given);
  void call_off(AttemptId id);
  void plan_kill(const RunningAttempt& running);
  [[nodiscard]] bool kill_stands(const Deadlines::Entry& entry) const;
  std::optional<Time> kill_overdue(Time now);
  void count_loss(LiveJob& live, const Attempt& attempt);

  void reweigh(const WeightSource& source);
  void meter_cpu(const LiveJob& live, RunningAttempt& running, CpuTime reading);
  void report_to_market(Time now);
  [[nodiscard]] std::optional<WaitReason> with_excuse(JobId id,
                                                      std::optional<WaitReason> reason) const;

  void schedule(Time now);
  Round take_round();
  // Returns whether the job is over, and gone.
  bool settle(Time now, LiveJob& live);

  Scheduler scheduler_;
  Market market_;
  JobId last_job_{};
  IdMap<JobId, LiveJob> jobs_;
  JobCounts job_counts_;
  std::vector<QueueId> left_queues_;  // Made on demand, and perhaps empty now.
  std::vector<NodeLife> nodes_;
  std::map<std::string, NodeId> node_ids_;
  std::set<std::pair<Time, NodeId>> node_alarms_;
  std::int64_t successes_ = 0;
  Deadlines deadlines_;  // Serial 0 stands for the whole job.
  Deadlines kills_;
  std::map<std::string, Losses> losses_;
  std::set<AttemptId> stopped_unlaunched_;  // No node will report their end.

  std::vector<LiveJob*> touched_;
  Round round_;
};

}  // namespace heddle
