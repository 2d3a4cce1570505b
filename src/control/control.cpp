#include "control/control.h"

#include <algorithm>

#include "control/verdict.h"
#include "model/text.h"

namespace heddle {

Control::Control(ClusterSpec cluster, const Snapshot& snapshot)
    : cluster_(std::move(cluster)), last_job_(snapshot.last_job) {
  for (const auto& [job, status] : snapshot.jobs) {
    const Result<QueueId> queue = find_queue(cluster_, job->spec.queue);
    ensure(queue.has_value(), "a queue that holds jobs exists");
    update_demands(jobs_[job->id] = {.job = job, .status = status, .queue = *queue});
    if (status.master) with_master_.insert(job->id);
    set_deadline({.job = job->id}, status.expiry);
  }
  for (const Attempt& attempt : snapshot.attempts) {
    LiveJob& live = jobs_.at(attempt.id.job);
    if (attempt.state == State::kRunning) {
      scheduler_.occupy(node_named(attempt.node), live.queue, live.job->shape(attempt.group));
      track(live, attempt);
    } else {
      live.requeued[attempt.group].push_back(attempt);
    }
  }
}

Result<Admitted> Control::submit(Time now, User owner, JobSpec spec) {
  const QueueId queue = TRY(find_queue(cluster_, spec.queue));
  JobStatus status{.priority = spec.priority.value_or(0), .cpu_shares = spec.cpu_shares};
  for (const GroupSpec& group : spec.groups) status.groups.push_back({.count = group.count});
  TRY(check_task_count(status.total().count));
  if (spec.master) status.master.emplace();

  const JobId id = last_job_ = JobId{raw(last_job_) + 1};
  spec.queue = cluster_.queues[raw(queue)].path;
  const CpuClass cpu = choose_cpu_class(spec, cluster_.queues[raw(queue)]);
  const auto job = std::make_shared<const Job>(Job{
      .id = id, .owner = std::move(owner), .submitted = now, .cpu = cpu, .spec = std::move(spec)});
  update_demands(jobs_[id] = {.job = job, .status = std::move(status), .queue = queue});
  round_.writes.new_jobs.push_back(job);
  if (job->spec.master) with_master_.insert(id);
  touched_.insert(id);

  Warnings warnings = warn_of(*job);
  if (const auto reason = why_waiting(id); reason && std::holds_alternative<FitsNoNode>(*reason)) {
    warnings.push_back("the job will wait for a larger node: " + explain(*reason));
  }
  return Admitted{.id = id, .warnings = std::move(warnings)};
}

void Control::cancel(JobId id, Urgency urgency) {
  const auto found = jobs_.find(id);
  if (found == jobs_.end()) return;
  LiveJob& live = found->second;
  live.status.cancelling = std::max(urgency, live.status.cancelling.value_or(urgency));
  update_demands(live);
  stop_all(live, EndReason::kCancelled);
  touched_.insert(id);
}

Result<Warnings> Control::set_cpu_shares(JobId id, std::int64_t cpu_shares) {
  LiveJob& live = *TRY(find_live(id));
  live.status.cpu_shares = cpu_shares;
  for (const auto& [node, attempt] : running_attempts(id)) round_.reweigh.insert(node);
  touched_.insert(id);
  return warn_of_cpu_shares(*live.job);
}

Result<Warnings> Control::set_priority(JobId id, std::int64_t priority) {
  TRY(find_live(id))->status.priority = priority;
  touched_.insert(id);
  return warn_of_priority(priority);
}

Result<> Control::set_expiry(JobId id, Time when) {
  TRY(find_live(id))->status.expiry = when;
  set_deadline({.job = id}, when);
  touched_.insert(id);
  return {};
}

Result<> Control::set_count(GroupId group, std::int64_t count) {
  LiveJob& live = *TRY(find_live(group.job));
  GroupStatus& tasks = live.status.groups.at(group.position);
  TRY(check_task_count(live.status.total().count - tasks.count + count));
  tasks.count = std::max(count, tasks.started);
  update_demand(live, group.position);
  touched_.insert(group.job);
  return {};
}

NodeId Control::observe_node(Time now, const NodeReport& report) {
  const NodeId node = node_named(report.spec.name);
  scheduler_.set_node(node, report.spec.capacity, report.accepts_tasks);
  round_.reweigh.insert(node);
  skip_ids_in(report);

  // An attempt that the node does not know either never started, or died with the machine. Its
  // task gets a new attempt in both cases, so no attempt can start twice.
  for (const AttemptId id : std::set(nodes_[raw(node)].running)) {
    LiveJob& live = jobs_.at(id.job);
    Attempt& attempt = live.running.at(id.serial);
    // A store that was restored from a backup may not know of the launch.
    attempt.launched = attempt.launched || report.attempts.contains(id);
    if (!attempt.launched) {
      if (attempt.reason || !report.accepts_tasks) stop(live, attempt, EndReason::kNodeLost);
      continue;
    }
    if (report.attempts.contains(id)) continue;
    observe_end(now, node, id, {.interrupted = true, .note = "the node has no record of it"});
  }
  for (const auto& [id, outcome] : report.attempts) {
    if (outcome) {
      observe_end(now, node, id, *outcome);
    } else if (!nodes_[raw(node)].running.contains(id)) {
      round_.decisions.emplace_back(Stop{.node = node, .attempt = id, .urgency = Urgency::kAtOnce});
    } else {
      LiveJob& live = jobs_.at(id.job);
      Attempt& attempt = live.running.at(id.serial);
      if (attempt.reason) stop(live, attempt, *attempt.reason);  // The order may not have arrived.
    }
  }
  for (const JobId id : with_master_) {
    hear_from_master(now, id);  // It cannot be blamed for a silence while nobody listened.
    update_demands(jobs_.at(id));
  }
  return node;
}

void Control::observe_end(Time now, NodeId node, AttemptId id, const Outcome& outcome) {
  round_.decisions.emplace_back(Forget{.node = node, .attempt = id});
  if (nodes_.at(raw(node)).running.erase(id) == 0) return;

  LiveJob& live = jobs_.at(id.job);
  const Job& job = *live.job;
  Attempt attempt = std::move(live.running.extract(id.serial).mapped());
  set_deadline(id, std::nullopt);
  scheduler_.release(node, live.queue, job.shape(attempt.group));
  attempt.outcome = outcome;
  attempt.outcome.ended = outcome.ended.value_or(now);
  judge(job, live.status, attempt);

  GroupStatus& tasks = live.status.groups[attempt.group];
  --tasks.running;
  live.status.cpu_time += outcome.cpu_time;
  live.status.ended = std::max(live.status.ended, attempt.outcome.ended);
  if (attempt.state == State::kSucceeded) {
    ++tasks.succeeded;
  } else if (attempt.state == State::kFailed) {
    ++tasks.failed;
    if (!live.status.first_failure && !job.is_worker(attempt.group)) {
      live.status.first_failure = failure_of(job, attempt);
    }
  } else if (attempt.state == State::kPending) {
    live.requeued[attempt.group].push_back(attempt);
    update_demand(live, attempt.group);
  } else {
    ++tasks.cancelled;
  }
  if (job.spec.master && attempt.group == 0) {  // Workers do not outlive their master.
    withdraw_asks(live);
    stop_all(live, EndReason::kCancelled);
  }
  if (job.spec.master) update_demands(live);
  round_.writes.attempts[id] = std::move(attempt);
  round_.reweigh.insert(node);
  touched_.insert(id.job);
}

Round Control::decide(Time now) {
  enforce_time_limits(now);
  end_unlaunched(now);
  limit_masters();
  for (const Placement& placement : scheduler_.decide()) start(now, placement);
  for (const JobId id : std::exchange(touched_, {})) settle(now, id);
  if (!deadlines_.empty()) round_.wake_at = deadlines_.begin()->first;
  return std::exchange(round_, {});
}

Result<Control::LiveJob*> Control::find_live(JobId id) {
  if (const auto found = jobs_.find(id); found != jobs_.end()) return &found->second;
  return fail({.code = ErrorCode::kConflict,
               .cause = compose("job {} has finished", raw(id)),
               .remedy = "only a pending or running job can be changed"});
}

// A store that was restored from a backup is behind its nodes. Were their ids given out again, a
// new job would come by an old one's logs.
void Control::skip_ids_in(const NodeReport& report) {
  last_job_ = std::max(last_job_, report.last_logged_job);
  for (const auto& [id, outcome] : report.attempts) {
    last_job_ = std::max(last_job_, id.job);
    if (const auto live = jobs_.find(id.job); live != jobs_.end()) {
      live->second.status.attempts = std::max(live->second.status.attempts, id.serial);
    }
  }
}

NodeId Control::node_named(const std::string& name) {
  const auto [entry, is_new] = node_ids_.emplace(name, static_cast<NodeId>(nodes_.size()));
  if (is_new) {
    nodes_.push_back({.name = name});
    scheduler_.set_node(entry->second, {}, /*open=*/false);
  }
  return entry->second;
}

void Control::update_demand(const LiveJob& live, std::uint32_t group, std::int64_t most) {
  const std::int64_t waiting =
      live.status.cancelling ? 0 : std::min(live.status.groups[group].left(), most);
  scheduler_.set_demand({.job = live.job->id, .position = group},
                        {.queue = live.queue, .shape = live.job->shape(group), .count = waiting});
}

// Workers that reserve no cores would otherwise fill the memory with more than the CPU can serve.
void Control::update_demands(const LiveJob& live) {
  const Job& job = *live.job;
  const CoresAllNamed cores = job.spec.master ? named_cores(live) : CoresAllNamed{};
  std::int64_t spare = std::max<std::int64_t>(cores.allowed_millicores - cores.named_millicores, 0);
  for (std::uint32_t group = 0; group < live.status.groups.size(); ++group) {
    std::int64_t most = live.master_barred ? 0 : kMaxTasksPerJob;
    if (job.is_worker(group) && (job.cpu != CpuClass::kReserved || cores.allowed_millicores == 0)) {
      const std::int64_t each = job.spec.groups[group].millicores_or_default();
      most = std::min(spare / each, live.status.groups[group].left());
      spare -= most * each;
    }
    update_demand(live, group, most);
  }
}

void Control::set_deadline(AttemptId id, std::optional<Time> when) {
  if (const auto old = deadline_of_.extract(id)) deadlines_.erase({old.mapped(), id});
  if (!when) return;
  deadline_of_.emplace(id, *when);
  deadlines_.emplace(*when, id);
}

void Control::track(LiveJob& live, const Attempt& attempt) {
  nodes_[raw(node_named(attempt.node))].running.insert(attempt.id);
  live.running.emplace(attempt.id.serial, attempt);
  const JobSpec& spec = live.job->spec;
  const std::optional<Duration> limit =
      attempt.launched ? spec.time_limit : spec.master->start_limit;
  if (limit && !attempt.reason) set_deadline(attempt.id, attempt.started + *limit);
}

void Control::start(Time now, const Placement& placement) {
  const auto [id, group] = placement.group;
  LiveJob& live = jobs_.at(id);
  GroupStatus& tasks = live.status.groups[group];
  Attempt attempt{.id = {.job = id, .serial = ++live.status.attempts},
                  .group = group,
                  .node = nodes_[raw(placement.node)].name,
                  .started = now};
  if (std::deque<Attempt>& again = live.requeued[group]; again.empty()) {
    attempt.index = tasks.started++;
  } else {
    attempt.index = again.front().index;
    attempt.number = again.front().number + 1;
    attempt.failures = again.front().failures;
    attempt.false_starts = again.front().false_starts;
    again.pop_front();
  }
  ++tasks.running;
  if (!live.status.started) live.status.started = now;
  if (std::optional<MasterStatus>& master = live.status.master) {
    if (group == 0) master = MasterStatus{.number = attempt.number, .serial = attempt.id.serial};
    attempt.master_number = master->number;
    attempt.launched = group == 0;
  }
  track(live, attempt);
  round_.writes.attempts[attempt.id] = attempt;
  round_.reweigh.insert(placement.node);
  touched_.insert(id);

  if (!attempt.launched) return;
  const std::optional<MasterSpec>& master = live.job->spec.master;
  send_start(live, attempt, master ? master->submission : "");
  if (master) hear_from_master(now, id);
}

void Control::send_start(const LiveJob& live, const Attempt& attempt, std::string request) {
  const NodeId node = node_named(attempt.node);
  const CpuClaim claim = claim_of(live, attempt.group);
  Launch launch{.attempt = attempt.id,
                .job = live.job,
                .group = attempt.group,
                .index = attempt.index,
                .count = live.status.groups[attempt.group].count,
                .number = attempt.number,
                .cpu_group = cpu_group_of(claim),
                .master_number = attempt.master_number,
                .request = std::move(request)};
  if (claim.reserved_millicores > 0) {
    launch.cpu_weight = static_cast<double>(claim.reserved_millicores) /
                        static_cast<double>(scheduler_.nodes().get(node).capacity.millicores);
  }
  round_.reweigh.insert(node);
  round_.decisions.emplace_back(Start{.node = node, .launch = std::move(launch)});
}

// The first reason stands: a task stopped at its time limit and then cancelled ran out of time.
void Control::stop(const LiveJob& live, Attempt& attempt, EndReason reason) {
  if (!attempt.reason) {
    attempt.reason = reason;
    round_.writes.attempts[attempt.id] = attempt;
  }
  if (!attempt.launched) {
    stopped_unlaunched_.insert(attempt.id);
    return;
  }
  round_.decisions.emplace_back(
      Stop{.node = node_named(attempt.node),
           .attempt = attempt.id,
           .urgency = live.status.cancelling.value_or(Urgency::kWithGrace)});
}

void Control::stop_all(LiveJob& live, EndReason reason) {
  for (auto& [serial, attempt] : live.running) stop(live, attempt, reason);
}

void Control::enforce_time_limits(Time now) {
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    const AttemptId id = deadlines_.begin()->second;
    set_deadline(id, std::nullopt);
    LiveJob& live = jobs_.at(id.job);
    if (id.serial == 0) {
      cancel(id.job, Urgency::kWithGrace);
    } else {
      stop(live, live.running.at(id.serial), EndReason::kTimeLimit);
    }
  }
}

// Derives the job's state from its tasks', and lets go of the job if it is over.
void Control::settle(Time now, JobId id) {
  JobStatus& status = jobs_.at(id).status;
  // A master alone decides how its job ends.
  const GroupStatus tasks = status.master ? status.groups[0] : status.total();
  if (status.total().running > 0) {
    status.state = State::kRunning;
  } else if (tasks.succeeded == tasks.count) {
    status.state = State::kSucceeded;
  } else if (status.cancelling) {
    status.state = State::kCancelled;
  } else {
    status.state = tasks.left() > 0 ? State::kPending : State::kFailed;
  }
  // A job ends with its last task, which may have been long ago if the manager was down.
  status.ended = is_over(status.state) ? std::optional(status.ended.value_or(now)) : std::nullopt;
  round_.writes.statuses[id] = status;
  if (!is_over(status.state)) return;
  set_deadline({.job = id}, std::nullopt);
  with_master_.erase(id);
  jobs_.erase(id);
}

}  // namespace heddle
