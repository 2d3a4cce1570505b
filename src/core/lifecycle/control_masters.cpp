// The part of Control that serves jobs with a master.

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "core/lifecycle/control.h"
#include "core/lifecycle/job_rules.h"

namespace heddle {
namespace {

constexpr std::size_t kMostAskedGroups = 1000;
// A master that has reported its result is left this long to clean up.
constexpr Duration kLingerLimit = std::chrono::minutes(1);

std::optional<Resources> only_node(const NodeIndex& nodes) {
  if (nodes.size() != 1 || !nodes.any_open()) return std::nullopt;
  return nodes[NodeId{0}].spec.capacity;
}

Result<> check_new_group(const Job& job, std::size_t groups, const GroupSpec& wanted,
                         const std::optional<Resources>& node) {
  if (groups == kMostAskedGroups) {
    return invalid(compose("the job would have more than {} groups", kMostAskedGroups),
                   "ask for tasks of one size under one priority and request id");
  }
  // On the only node, the worker would wait for ever.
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

const RunningAttempt* Control::find_master(JobId id) const {
  const LiveJob* const live = jobs_.find(id);
  if (live == nullptr || !live->status.master) return nullptr;
  const RunningAttempt* const master =
      find_running({.job = id, .serial = live->status.master->serial});
  return master != nullptr && !master->reason ? master : nullptr;
}

Result<> Control::ask(JobId id, const std::vector<GroupSpec>& asks) {
  LiveJob& live = *TRY(find_live(id));
  if (asks.empty() || live.status.master->result) return {};
  std::vector<GroupSpec> groups = live.job->spec.groups;
  JobStatus status = live.status;
  bool respecified = false;
  for (const GroupSpec& wanted : asks) {
    const auto position = static_cast<std::size_t>(
        std::ranges::find(groups.begin() + 1, groups.end(), wanted.ask, &GroupSpec::ask) -
        groups.begin());
    if (position == groups.size()) {
      if (wanted.count == 0) continue;
      TRY(check_new_group(*live.job, groups.size(), wanted, only_node(scheduler_.ledger().nodes)));
      add_default_labels(cluster().at(live.queue), groups.emplace_back(wanted));
      groups.back().name = position == 1 ? "worker" : compose("worker{}", position);
      status.groups.emplace_back();
    }
    GroupSpec& group = groups[position];
    respecified = respecified || group.prefer_nodes != wanted.prefer_nodes ||
                  group.preempt_cost != wanted.preempt_cost;
    group.prefer_nodes = wanted.prefer_nodes;
    group.preempt_cost = wanted.preempt_cost;
    status.groups[position].count = status.groups[position].started + wanted.count;
  }
  // A master may go on asking for as long as it lives.
  TRY(check_task_count(status.total().running + status.total().left()));

  if (respecified || groups.size() > live.job->spec.groups.size()) {
    Job grown = *live.job;
    grown.spec.groups = std::move(groups);
    TRY(check_rules(grown.spec));
    const auto job = std::make_shared<const Job>(std::move(grown));
    TRY(check_groups(cluster().at(live.queue), *job, live.job->spec.groups.size()));
    Warnings unheard;
    TRY(check_could_run(scheduler_.check(job, live.queue), unheard));
    round_.writes.changed_jobs[id] = live.job = job;
  }
  live.status = std::move(status);
  touch(live);
  return {};
}

void Control::start_over(JobId id) {
  LiveJob& live = jobs_.at(id);
  withdraw_asks(live);
  for (const std::uint64_t serial : live.running.sorted_ids()) {
    RunningAttempt& running = live.running.at(serial);
    if (running.launched || may_have_started(running)) continue;
    stop(live, running, EndReason::kCancelled);
  }
}

void Control::avoid_nodes(JobId id, std::vector<std::string> names) {
  LiveJob& live = jobs_.at(id);
  if (live.status.master->avoided_nodes == names) return;
  live.status.master->avoided_nodes = std::move(names);
  touch(live);
}

Result<> Control::launch(AttemptId id, std::string request) {
  const RunningAttempt* const found = find_running(id);
  if (found == nullptr || found->reason) {
    return fail({.code = ErrorCode::kConflict,
                 .cause = "its room was given back, or was not used in time",
                 .remedy = "ask for another"});
  }
  if (found->launched) return {};  // The answer to the first request was lost.
  LiveJob& live = jobs_.at(id.job);
  RunningAttempt& running = live.running.at(id.serial);
  running.launched = true;
  running.deadline = kNoEnd;
  save(running);
  send_start(live, running, std::move(request));
  return {};
}

void Control::release(AttemptId id) {
  const RunningAttempt* const found = find_running(id);
  if (found == nullptr || found->group == 0) return;
  LiveJob& live = jobs_.at(id.job);
  stop(live, live.running.at(id.serial), EndReason::kCancelled);
}

void Control::hear_from_master(Time now, JobId id) {
  const RunningAttempt* const master = find_master(id);
  if (master == nullptr) return;
  LiveJob& live = jobs_.at(id);
  RunningAttempt& running = live.running.at(master->id.serial);
  if (!live.status.master->result) {
    set_deadline(running, now + live.job->spec.master->silence_limit);
  } else if (running.deadline == kNoEnd) {
    set_deadline(running, now + kLingerLimit);
  }
}

void Control::observe_outage(Time now) {
  for (const auto& [id, live] : jobs_) {
    if (live.status.master) hear_from_master(now, id);
  }
}

void Control::finish(Time now, JobId id, MasterResult result) {
  const RunningAttempt* const master = find_master(id);
  if (master == nullptr || jobs_.at(id).status.master->result) return;
  jobs_.at(id).status.master->result = std::move(result);
  set_deadline(jobs_.at(id).running.at(master->id.serial), now + kLingerLimit);
  start_over(id);
}

void Control::keep_notes(JobId id, std::string notes) {
  std::string& kept = jobs_.at(id).status.master->notes;
  if (kept == notes) return;
  kept = std::move(notes);
  touch(jobs_.at(id));
}

void Control::fail_master(JobId id) {
  const RunningAttempt* const master = find_master(id);
  if (master == nullptr) return;
  LiveJob& live = jobs_.at(id);
  stop(live, live.running.at(master->id.serial), EndReason::kTimeLimit);
}

void Control::withdraw_asks(LiveJob& live) {
  for (std::size_t group = 1; group < live.status.groups.size(); ++group) {
    live.status.groups[group].count = live.status.groups[group].started;
  }
  touch(live);
}

// The master has ended. Its workers go too, unless they are kept for its next attempt.
void Control::leave_workers(LiveJob& live, const Attempt& master) {
  if (live.job->spec.master->keeps_workers && master.state == State::kPending) {
    start_over(live.job->id);
    return;
  }
  withdraw_asks(live);
  stop_all(live, EndReason::kCancelled);
}

void Control::end_unlaunched(Time now) {
  for (const AttemptId id : std::exchange(stopped_unlaunched_, {})) {
    observe_end(now, jobs_.at(id.job).running.at(id.serial).node, id, {.interrupted = true});
  }
}

}  // namespace heddle
