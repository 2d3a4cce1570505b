// The half of Control that only reads.

#include "control/control.h"

namespace heddle {

CpuClaim Control::claim_of(const LiveJob& live, std::uint32_t group) const {
  return {.job = live.job->id,
          .cpu = live.job->cpu,
          .queue = &cluster_.queues[raw(live.queue)],
          .cpu_shares = live.status.cpu_shares,
          .reserved_millicores = live.job->shape(group).millicores};
}

CpuPlan Control::cpu_plan(NodeId node) const {
  std::vector<CpuClaim> claims;
  for (const AttemptId id : nodes_.at(raw(node)).running) {
    const LiveJob& live = jobs_.at(id.job);
    claims.push_back(claim_of(live, live.running.at(id.serial).group));
  }
  return plan_cpu(scheduler_.nodes().get(node).capacity.millicores, claims);
}

std::optional<WaitReason> Control::why_waiting(JobId id) const {
  const auto found = jobs_.find(id);
  if (found == jobs_.end()) return std::nullopt;
  for (std::uint32_t group = 0; group < found->second.status.groups.size(); ++group) {
    const auto reason = scheduler_.why_waiting({.job = id, .position = group});
    // A group that waits behind another of the same job has that group's reason.
    const auto* const behind = reason ? std::get_if<Behind>(&*reason) : nullptr;
    if (reason && (behind == nullptr || behind->earlier != id)) return reason;
  }
  const LiveJob& live = found->second;
  if (live.master_barred) return *live.master_barred;
  if (live.status.master && !live.status.cancelling && live.status.total().left() > 0) {
    const CoresAllNamed cores = named_cores(live);
    if (cores.allowed_millicores > 0) return cores;
    return scheduler_.nodes().largest() ? WaitReason(NodesAvoided{}) : NoNodes{};
  }
  return std::nullopt;
}

const Attempt* Control::find_running(AttemptId id) const {
  const auto live = jobs_.find(id.job);
  if (live == jobs_.end()) return nullptr;
  const auto attempt = live->second.running.find(id.serial);
  return attempt == live->second.running.end() ? nullptr : &attempt->second;
}

std::vector<std::pair<NodeId, AttemptId>> Control::running_attempts(JobId id) const {
  std::vector<std::pair<NodeId, AttemptId>> attempts;
  if (const auto found = jobs_.find(id); found != jobs_.end()) {
    for (const auto& [serial, attempt] : found->second.running) {
      attempts.emplace_back(node_ids_.at(attempt.node), attempt.id);
    }
  }
  return attempts;
}

std::vector<NodeView> Control::nodes() const {
  std::vector<NodeView> views;
  for (const auto& [name, id] : node_ids_) {
    const NodeIndex::Node& room = scheduler_.nodes().get(id);
    views.push_back({.spec = {.name = name, .capacity = room.capacity},
                     .used = room.used,
                     .accepts_tasks = room.open});
  }
  return views;
}

std::map<State, std::int64_t> Control::count_jobs() const {
  std::map<State, std::int64_t> counts{{State::kPending, 0}, {State::kRunning, 0}};
  for (const auto& [id, live] : jobs_) ++counts[live.status.state];
  return counts;
}

void Control::audit() const {
  std::vector<Resources> by_node(nodes_.size());
  std::vector<Resources> by_queue(cluster_.queues.size());
  for (const auto& [id, live] : jobs_) {
    ensure(live.status.total().running == std::ssize(live.running), "a job counts its attempts");
    for (const auto& [serial, attempt] : live.running) {
      by_node[raw(node_ids_.at(attempt.node))] += live.job->shape(attempt.group);
      by_queue[raw(live.queue)] += live.job->shape(attempt.group);
    }
  }
  for (std::uint32_t node = 0; node < by_node.size(); ++node) {
    ensure(by_node[node] == scheduler_.nodes().get(NodeId{node}).used &&
               by_node[node].tasks == std::ssize(nodes_[node].running),
           "a node's use is the sum over its attempts");
  }
  for (std::uint32_t queue = 0; queue < by_queue.size(); ++queue) {
    ensure(by_queue[queue] == scheduler_.used_by(QueueId{queue}),
           "a queue's use is the sum over its attempts");
  }
}

}  // namespace heddle
