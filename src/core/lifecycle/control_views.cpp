// The half of Control that only reads.

#include <algorithm>
#include <ranges>

#include "core/lifecycle/access.h"
#include "core/lifecycle/control.h"
#include "core/sched/forecast.h"
#include "core/sched/ledger/audit.h"

namespace heddle {

CpuClaim Control::claim_of(const LiveJob& live, const RunningAttempt& running) {
  return {.job = live.job->id,
          .cpu = live.job->cpu,
          .queue = live.queue,
          .started_in = running.particulars().cpu_queue,
          .cpu_shares = live.status.cpu_shares,
          .reserved_millicores = live.job->shape(running.group).millicores};
}

CpuPlan Control::cpu_plan(NodeId node) const {
  std::vector<CpuClaim> claims;
  for (const Task& task : scheduler_.ledger().tasks.at(raw(node))) {
    const LiveJob& live = jobs_.at(task.id.job);
    claims.push_back(claim_of(live, live.running.at(task.id.serial)));
  }
  return plan_cpu(cluster(), scheduler_.ledger().nodes[node].capacity[kCoreKind], claims);
}

std::vector<JobRecord> Control::unfinished_jobs(const User& reader, JobId after,
                                                std::int64_t limit) const {
  std::vector<JobRecord> found;
  for (const auto& [id, live] : std::ranges::subrange(jobs_.upper_bound(after), jobs_.end())) {
    if (std::ssize(found) == limit) break;
    if (reader.uid == live.job->owner.uid || is_admin_of(cluster(), reader, live.queue)) {
      found.push_back({.job = live.job, .status = live.status});
    }
  }
  return found;
}

std::optional<WaitReason> Control::why_waiting(JobId id, Time now) const {
  const LiveJob* const live = jobs_.find(id);
  if (live == nullptr) return std::nullopt;
  return with_excuse(id,
                     with_closed_nodes(*live->job, &live->status, scheduler_.why_waiting(id, now)));
}

std::optional<Time> Control::estimate_start(JobId id, Time now) const {
  return forecast_start(scheduler_, id, now);
}

std::vector<QueueView> Control::queues() const { return scheduler_.queues(); }

std::optional<JobShare> Control::share_of(JobId id) const { return scheduler_.share_of(id); }

Resources Control::headroom(JobId id) const { return headroom_of(ledger(), id); }

const RunningAttempt* Control::find_running(AttemptId id) const {
  const LiveJob* const live = jobs_.find(id.job);
  return live == nullptr ? nullptr : live->running.find(id.serial);
}

std::vector<std::pair<NodeId, AttemptId>> Control::running_attempts(JobId id) const {
  std::vector<std::pair<NodeId, AttemptId>> attempts;
  if (const LiveJob* const live = jobs_.find(id)) {
    attempts.reserve(live->running.size());
    for (const RunningAttempt& running : live->running.values()) {
      attempts.emplace_back(running.node, running.id);
    }
  }
  std::ranges::sort(attempts, {}, [](const auto& attempt) { return attempt.second.serial; });
  return attempts;
}

std::vector<NodeView> Control::nodes() const {
  std::vector<NodeView> views;
  views.reserve(node_ids_.size());
  for (const auto& [name, id] : node_ids_) {
    if (!nodes_[raw(id)].is_removed) views.push_back(view_of_node(id));
  }
  return views;
}

NodeView Control::view_of_node(NodeId id) const {
  const NodeLife& life = nodes_[raw(id)];
  const NodeIndex::Node& node = ledger().nodes[id];
  const Room used = node.capacity - node.free;
  NodeView view{.spec = node.spec,
                .used = {.millicores = used[kCoreKind],
                         .memory_mib = used[kMemoryKind],
                         .tasks = used[kSlotKind]},
                .accepts_tasks = node.open,
                .state = life.state(used[kSlotKind] > 0),
                .trouble = life.trouble,
                .until = life.until()};
  for (const auto& [resource, amount] : node.spec.resources) {
    const std::optional<Kind> kind = ledger().names.find(resource);
    view.used_resources[resource] = kind ? used[*kind] : 0;
  }
  return view;
}

std::map<State, std::int64_t> Control::count_jobs() const {
  std::map<State, std::int64_t> counts{{State::kPending, 0}, {State::kRunning, 0}};
  for (const auto& [id, live] : jobs_) ++counts[live.status.state];
  return counts;
}

std::map<NodeState, std::int64_t> Control::count_nodes() const {
  std::map<NodeState, std::int64_t> counts;
  for (std::size_t id = 0; id < nodes_.size(); ++id) {
    if (!nodes_[id].is_removed) ++counts[nodes_[id].state(!ledger().tasks[id].empty())];
  }
  return counts;
}

void Control::visit_jobs(
    const std::function<void(const Job&, const JobStatus&, QueueId)>& visit) const {
  for (const auto& [id, live] : jobs_) visit(*live.job, live.status, live.queue);
}

void Control::audit() const {
  const Ledger& ledger = scheduler_.ledger();
  audit_ledger(ledger);
  market_.audit();
  ensure(ledger.slots.size() == jobs_.size(),
         "the scheduler has the unfinished jobs, and no other");
  for (std::size_t id = 0; id < ledger.queues.size(); ++id) {
    ensure(ledger.cluster.queues[id].origin != QueueOrigin::kMade || ledger.queues[id].jobs > 0,
           "a queue that was made on demand goes with its last job");
  }
  JobCounts counts;
  std::vector<std::size_t> gpus(nodes_.size());
  for (const auto& [id, live] : jobs_) {
    counts.add(ledger, live.queue, live.job->owner.name, 1);
    const JobAccount& account = ledger.jobs[ledger.slots.at(id)];
    ensure(live.status.total().running == static_cast<std::int64_t>(live.running.size()) &&
               account.used[kSlotKind] == static_cast<std::int64_t>(live.running.size()) &&
               account.queue == live.queue,
           "a job and the scheduler count its attempts alike");
    for (const RunningAttempt& running : live.running.values()) {
      ensure(std::ranges::count(ledger.tasks[raw(running.node)], running.id, &Task::id) == 1,
             "an attempt is booked on its node");
      gpus[raw(running.node)] += running.particulars().gpus.size();
    }
  }
  ensure(counts == job_counts_, "the jobs under each max_jobs are counted");
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    ensure(gpus[node] == nodes_[node].busy_gpus.size(), "no two attempts have one GPU");
  }
}

}  // namespace heddle
