// The part of Control that serves jobs with a master.

#include <algorithm>

#include "control/control.h"
#include "model/text.h"
#include "model/units.h"

namespace heddle {
namespace {

constexpr std::size_t kMostAskedGroups = 1000;
// A master that has reported its result is left this long to clean up.
constexpr Duration kLingerLimit = std::chrono::minutes(1);

Result<> check_new_group(const Job& job, std::size_t groups, const GroupSpec& wanted,
                         const std::optional<Resources>& node) {
  if (groups == kMostAskedGroups) {
    return invalid(compose("the job would have more than {} groups", kMostAskedGroups),
                   "ask for tasks of one size under one priority and request id");
  }
  // With one node, the worker would wait for ever, and hold up every later job.
  Resources both = job.shape(0);
  both += {.millicores = job.cpu == CpuClass::kReserved ? wanted.millicores_or_default() : 0,
           .memory_mib = wanted.memory_mib};
  if (!node || both.fits_in(*node)) return {};
  return invalid(
      compose("a worker and its master need {} and {} reserved, but the node has {} and {}",
              format_mib(both.memory_mib), format_cores(both.millicores),
              format_mib(node->memory_mib), format_cores(node->millicores)),
      "ask for smaller workers");
}

}  // namespace

const Attempt* Control::find_master(JobId id) const {
  const auto live = jobs_.find(id);
  if (live == jobs_.end() || !live->second.status.master) return nullptr;
  const Attempt* const master =
      find_running({.job = id, .serial = live->second.status.master->serial});
  return master != nullptr && !master->reason ? master : nullptr;
}

Result<> Control::ask(JobId id, const std::vector<GroupSpec>& asks) {
  LiveJob& live = *TRY(find_live(id));
  if (asks.empty() || live.status.master->result) return {};
  std::vector<GroupSpec> groups = live.job->spec.groups;
  JobStatus status = live.status;
  for (const GroupSpec& wanted : asks) {
    const auto position = static_cast<std::size_t>(
        std::ranges::find(groups.begin() + 1, groups.end(), wanted.ask, &GroupSpec::ask) -
        groups.begin());
    if (position == groups.size()) {
      if (wanted.count == 0) continue;
      TRY(check_new_group(*live.job, groups.size(), wanted, scheduler_.nodes().largest()));
      groups.push_back(wanted);
      groups.back().name = position == 1 ? "worker" : compose("worker{}", position);
      status.groups.emplace_back();
    }
    status.groups[position].count = status.groups[position].started + wanted.count;
  }
  TRY(check_task_count(status.total().count));

  if (groups.size() > live.job->spec.groups.size()) {
    Job grown = *live.job;
    grown.spec.groups = std::move(groups);
    round_.writes.changed_jobs[id] = live.job = std::make_shared<const Job>(std::move(grown));
  }
  live.status = std::move(status);
  update_demands(live);
  touched_.insert(id);
  return {};
}

void Control::start_over(JobId id) {
  LiveJob& live = jobs_.at(id);
  withdraw_asks(live);
  for (auto& [serial, attempt] : live.running) {
    if (!attempt.launched) stop(live, attempt, EndReason::kCancelled);
  }
}

void Control::avoid_nodes(JobId id, std::vector<std::string> names) {
  LiveJob& live = jobs_.at(id);
  if (live.status.master->avoided_nodes == names) return;
  live.status.master->avoided_nodes = std::move(names);
  update_demands(live);
  touched_.insert(id);
}

Result<> Control::launch(AttemptId id, std::string request) {
  const Attempt* const found = find_running(id);
  if (found == nullptr || found->reason) {
    return fail({.code = ErrorCode::kConflict,
                 .cause = "its room was given back, or was not used in time",
                 .remedy = "ask for another"});
  }
  if (found->launched) return {};  // The answer to the first request was lost.
  LiveJob& live = jobs_.at(id.job);
  Attempt& attempt = live.running.at(id.serial);
  attempt.launched = true;
  set_deadline(id, std::nullopt);
  round_.writes.attempts[id] = attempt;
  send_start(live, attempt, std::move(request));
  return {};
}

void Control::release(AttemptId id) {
  const Attempt* const found = find_running(id);
  if (found == nullptr || found->group == 0) return;
  LiveJob& live = jobs_.at(id.job);
  stop(live, live.running.at(id.serial), EndReason::kCancelled);
}

void Control::hear_from_master(Time now, JobId id) {
  const Attempt* const master = find_master(id);
  if (master == nullptr) return;
  const LiveJob& live = jobs_.at(id);
  if (!live.status.master->result) {
    set_deadline(master->id, now + live.job->spec.master->silence_limit);
  } else if (!deadline_of_.contains(master->id)) {
    set_deadline(master->id, now + kLingerLimit);
  }
}

void Control::finish(Time now, JobId id, MasterResult result) {
  const Attempt* const master = find_master(id);
  if (master == nullptr || jobs_.at(id).status.master->result) return;
  jobs_.at(id).status.master->result = std::move(result);
  set_deadline(master->id, now + kLingerLimit);
  start_over(id);
}

void Control::keep_notes(JobId id, std::string notes) {
  std::string& kept = jobs_.at(id).status.master->notes;
  if (kept == notes) return;
  kept = std::move(notes);
  touched_.insert(id);
}

void Control::fail_master(JobId id) {
  const Attempt* const master = find_master(id);
  if (master == nullptr) return;
  LiveJob& live = jobs_.at(id);
  stop(live, live.running.at(master->id.serial), EndReason::kTimeLimit);
}

Resources Control::headroom(JobId id) const {
  const LiveJob& live = jobs_.at(id);
  Resources room;
  for (const NodeView& node : nodes()) {
    if (node.accepts_tasks) room += node.spec.capacity - node.used;
  }
  if (live.job->cpu != CpuClass::kReserved) {
    const CoresAllNamed cores = named_cores(live);
    room.millicores = cores.allowed_millicores - cores.named_millicores;
  }
  return {.millicores = std::max<std::int64_t>(room.millicores, 0),
          .memory_mib = std::max<std::int64_t>(room.memory_mib, 0)};
}

// Summed over the nodes that the job may use, which is exact while there is one node.
CoresAllNamed Control::named_cores(const LiveJob& live) const {
  CoresAllNamed cores;
  for (const NodeView& node : nodes()) {
    if (node.accepts_tasks &&
        std::ranges::count(live.status.master->avoided_nodes, node.spec.name) == 0) {
      cores.allowed_millicores += node.spec.capacity.millicores;
    }
  }
  for (std::uint32_t group = 1; group < live.status.groups.size(); ++group) {
    cores.named_millicores +=
        live.status.groups[group].running * live.job->spec.groups[group].millicores_or_default();
  }
  return cores;
}

void Control::withdraw_asks(LiveJob& live) {
  for (std::size_t group = 1; group < live.status.groups.size(); ++group) {
    live.status.groups[group].count = live.status.groups[group].started;
  }
  update_demands(live);
  touched_.insert(live.job->id);
}

// Masters that filled the cluster would all wait for workers for ever. The first is always let in.
void Control::limit_masters() {
  if (with_master_.empty()) return;
  MastersAtLimit limit;
  for (const NodeView& node : nodes()) limit.allowed += node.spec.capacity;
  limit.allowed = {.millicores = limit.allowed.millicores / 2,
                   .memory_mib = limit.allowed.memory_mib / 2,
                   .tasks = limit.allowed.tasks / 2};
  for (const JobId id : with_master_) {
    const LiveJob& live = jobs_.at(id);
    if (live.status.groups[0].running > 0) limit.held += live.job->shape(0);
  }
  bool full = false;
  for (const JobId id : with_master_) {
    LiveJob& live = jobs_.at(id);
    const bool waits = live.status.groups[0].left() > 0 && !live.status.cancelling;
    Resources with_it = limit.held;
    with_it += live.job->shape(0);
    full = full || (waits && limit.held.tasks > 0 && !with_it.fits_in(limit.allowed));
    if (waits && !full) limit.held = with_it;
    const bool was_barred = live.master_barred.has_value();
    live.master_barred = waits && full ? std::optional(limit) : std::nullopt;
    if (was_barred != live.master_barred.has_value()) update_demands(live);
  }
}

void Control::end_unlaunched(Time now) {
  for (const AttemptId id : std::exchange(stopped_unlaunched_, {})) {
    observe_end(now, node_ids_.at(find_running(id)->node), id, {.interrupted = true});
  }
}

}  // namespace heddle
