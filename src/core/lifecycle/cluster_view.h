#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/lifecycle/billing.h"
#include "core/lifecycle/job_table.h"
#include "core/lifecycle/node_registry.h"
#include "core/lifecycle/preempt_notices.h"
#include "core/sched/explain/views.h"

namespace heddle {

// Answers every question about the cluster as it is now, for the API, YARN's reports, the metrics
// and the simulator. It owns nothing and can change nothing.
class ClusterView {
 public:
  ClusterView(const Scheduler& scheduler, const JobTable& jobs, const NodeRegistry& nodes,
              const Billing& billing, const PreemptNotices& notices)
      : scheduler_(scheduler), jobs_(jobs), nodes_(nodes), billing_(billing), notices_(notices) {}

  [[nodiscard]] const ClusterSpec& cluster() const { return ledger().cluster; }
  [[nodiscard]] const Ledger& ledger() const { return scheduler_.ledger(); }
  // By QueueId, vacant positions included.
  [[nodiscard]] std::vector<QueueView> queues() const;
  // By QueueId too, of each queue and all beneath it. Every count of running or pending jobs and
  // tasks that the API and the metrics give comes from these two.
  [[nodiscard]] std::vector<Headcount> headcounts() const;
  // Of the whole cluster.
  [[nodiscard]] Headcount headcount() const;
  // Of the queue and all beneath it.
  [[nodiscard]] Losses losses_of(QueueId queue) const { return notices_.losses_of(queue); }
  [[nodiscard]] const UsageMemory& usage() const { return scheduler_.usage(); }
  [[nodiscard]] PastUse past_use_of(QueueId queue, Time now) const {
    return usage().of({cluster().at(queue).path, {}}, now);
  }
  // Whether any task holds room.
  [[nodiscard]] bool is_in_use() const { return ledger().queue(kRootQueue).used() != Room{}; }
  [[nodiscard]] const Market& market() const { return billing_.market(); }
  [[nodiscard]] const Billing& billing() const { return billing_; }

  [[nodiscard]] bool is_unfinished(JobId id) const { return jobs_.all().find(id) != nullptr; }
  // Nothing for a job that has finished. It has the changes that are not yet stored.
  [[nodiscard]] std::optional<JobRecord> unfinished_job(JobId id) const;
  // The first `limit` of them after an id, of those that `reader` may see.
  [[nodiscard]] std::vector<JobRecord> unfinished_jobs(const User& reader, JobId after,
                                                       std::int64_t limit) const;
  // The unfinished ones, in order of id.
  void visit_jobs(const std::function<void(const Job&, const JobStatus&, QueueId)>& visit) const;
  [[nodiscard]] std::optional<WaitReason> why_waiting(JobId id, Time now) const;
  // When the job's next task starts if every task runs to its time limit and nothing more arrives.
  // This plays the future through, so ask it for one job and not for each of a list.
  [[nodiscard]] std::optional<Time> estimate_start(JobId id, Time now) const;
  // For a job that has a task under notice, or waits again after a preemption: who took its room.
  [[nodiscard]] std::optional<Notice> last_notice(JobId id) const;
  // Nothing for a job that has finished.
  [[nodiscard]] std::optional<JobShare> share_of(JobId id) const;
  // What more the job's workers could have now.
  [[nodiscard]] Resources headroom(JobId id) const;

  // As in JobTable.
  [[nodiscard]] const RunningAttempt* find_running(AttemptId id) const {
    return jobs_.find_running(id);
  }
  [[nodiscard]] const RunningAttempt* find_master(JobId id) const { return jobs_.find_master(id); }
  [[nodiscard]] std::optional<std::int64_t> live_master(JobId id) const {
    return jobs_.live_master(id);
  }
  [[nodiscard]] Attempt attempt_of(const RunningAttempt& running) const {
    return jobs_.attempt_of(running);
  }
  [[nodiscard]] std::vector<std::pair<NodeId, AttemptId>> running_attempts(JobId id) const;
  // Whether it is a master's worker that runs, but has no work in hand.
  [[nodiscard]] bool is_idle(AttemptId id) const;
  // Where a process of the job may be left that was to be stopped, and that cannot be reached.
  [[nodiscard]] std::set<std::string> unreachable_nodes(JobId id) const;
  // Of the attempts that run and started before `started_before`, up to `now`.
  [[nodiscard]] std::vector<UsageSpan> open_usage_spans(
      Time now, Time started_before, const std::function<CpuTime(AttemptId)>& cpu_time) const;

  [[nodiscard]] std::vector<NodeView> nodes() const;
  [[nodiscard]] NodeView view_of_node(NodeId id) const;
  // By NodeId, removed ones included. Unlike nodes(), it copies nothing.
  [[nodiscard]] const std::vector<NodeLife>& node_lives() const { return nodes_.all(); }
  // Null if there is none.
  [[nodiscard]] const NodeLife* find_node(const std::string& name) const {
    return nodes_.find(name);
  }
  [[nodiscard]] const NodeSpec& spec_of_node(NodeId id) const { return nodes_.at(id).record.spec; }
  [[nodiscard]] std::map<NodeState, std::int64_t> count_nodes() const;
  [[nodiscard]] CpuPlan cpu_plan(NodeId node) const;
  // Whether an agent may join with this report.
  [[nodiscard]] Result<> check_node(const NodeReport& report) const;

  // Recounts every headcount and figure of use from the running attempts, and the money, and stops
  // the process if one differs.
  void audit() const;

 private:
  void audit_headcounts() const;

  const Scheduler& scheduler_;
  const JobTable& jobs_;
  const NodeRegistry& nodes_;
  const Billing& billing_;
  const PreemptNotices& notices_;
};

}  // namespace heddle
