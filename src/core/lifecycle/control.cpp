#include "core/lifecycle/control.h"

#include <algorithm>

#include "core/lifecycle/verdict.h"

namespace heddle {
namespace {

std::vector<std::int64_t> pick_gpus(const GroupSpec& group, const std::set<std::int64_t>& busy) {
  std::vector<std::int64_t> picked;
  const auto wanted = group.resources.find(kGpu);
  if (wanted == group.resources.end()) return picked;
  for (std::int64_t gpu = 0; std::ssize(picked) < wanted->second; ++gpu) {
    if (!busy.contains(gpu)) picked.push_back(gpu);
  }
  return picked;
}

ClusterSpec with_kept_queues(ClusterSpec cluster, const Snapshot& snapshot) {
  Result<ClusterSpec> whole = with_queues_of(std::move(cluster), snapshot.jobs);
  ensure(whole.has_value(), "a queue that holds jobs exists");
  return *std::move(whole);
}

void count_holding(const GroupSpec& group, const Attempt& attempt, MasterStatus& master) {
  Holdings& held = master.held ? *master.held : master.held.emplace();
  held.add(group, *attempt.outcome.ended - attempt.started);
  if (attempt.reason != EndReason::kPreempted) return;
  held.preempted +=
      {.millicores = group.millicores_or_default(), .memory_mib = group.memory_mib, .tasks = 1};
  if (attempt.group == 0) ++held.preempted_masters;
}

bool has_waiting_tasks(const JobStatus& status) {
  return status.total().left() > 0 && !status.cancelling;
}

}  // namespace

Control::Control(ClusterSpec cluster, const Snapshot& snapshot)
    : scheduler_(with_kept_queues(std::move(cluster), snapshot)),
      market_(this->cluster(), snapshot.market),
      last_job_(snapshot.last_job),
      losses_(snapshot.losses) {
  for (const auto& [job, status] : snapshot.jobs) {
    const QueueId queue = ledger().find_queue(job->spec.queue).value();
    jobs_.add(job->id, {.job = job, .status = status, .queue = queue});
    note_entry(jobs_.at(job->id));
    if (status.expiry) add_deadline({*status.expiry, {.job = job->id}});
  }
  for (const NodeRecord& node : snapshot.nodes) restore_node(node);
  for (const Attempt& attempt : snapshot.attempts) {
    LiveJob& live = jobs_.at(attempt.id.job);
    if (attempt.state == State::kRunning) {
      const RunningAttempt& running = track(live, node_named(attempt.node), attempt);
      if (attempt.notice) plan_kill(running);
      continue;
    }
    if (!live.status.gang) live.requeued[attempt.group].push_back(attempt);
    if (attempt.reason == EndReason::kPreempted) live.last_notice = attempt.notice;
  }
  reweigh(market_);
  for (const auto& [id, live] : jobs_) enter(live);
  for (const auto& [name, node] : node_ids_) update_presence(node);
}

void Control::recall(const JobRecord& finished) {
  const std::string& path = finished.job->spec.queue;
  if (const std::optional<QueueId> queue = ledger().find_queue(path)) {
    learn_from(*finished.job, finished.status, *queue);
  } else if (const Result<Destination> gone = plan_queue_again(cluster(), path)) {
    const QueueId made = open_queue(*gone);
    learn_from(*finished.job, finished.status, made);
    close_if_empty(made);
  }
}

void Control::learn_from(const Job& job, const JobStatus& status, QueueId queue) {
  if (status.started && status.ended && status.state != State::kCancelled) {
    scheduler_.learn(job, queue, *status.ended - *status.started);
  }
}

void Control::observe_end(Time now, NodeId node, AttemptId id, const Outcome& outcome) {
  round_.decisions.emplace_back(Forget{.node = node, .attempt = id});
  LiveJob* const known = jobs_.find(id.job);
  RunningAttempt* const running = known == nullptr ? nullptr : known->running.find(id.serial);
  if (running == nullptr || running->node != node) return;

  LiveJob& live = *known;
  const Job& job = *live.job;
  meter_cpu(live, *running, outcome.cpu_time);
  Attempt attempt = attempt_of(*running);
  live.running.erase(id.serial);
  stopped_unlaunched_.erase(id);
  scheduler_.release(node, id);
  for (const std::int64_t gpu : attempt.gpus) nodes_[raw(node)].busy_gpus.erase(gpu);
  // Only a supervisor gives the time, so this is no loss that was worked out here.
  const bool broke_down = outcome.interrupted && outcome.ended && !outcome.exit_code &&
                          !outcome.signal && !attempt.reason;
  attempt.outcome = outcome;
  // The node's clock may be wrong.
  attempt.outcome.ended = std::max(std::min(outcome.ended.value_or(now), now), attempt.started);
  const bool is_master = job.spec.master && attempt.group == 0;
  if (is_master) {
    judge_master(job, live.status, attempt);
  } else {
    judge(job, live.status, attempt);
  }
  judge_node(now, node, live, attempt, broke_down);
  update_presence(node);

  if (job.spec.gang) judge_in_gang(live, attempt);
  count_end(live, attempt);
  if (job.spec.gang) regroup(live.status);
  if (is_master) leave_workers(live, attempt);
  round_.writes.attempts.push_back(std::move(attempt));
  round_.reweigh.push_back(node);
  touch(live);
}

void Control::count_end(LiveJob& live, const Attempt& attempt) {
  JobStatus& status = live.status;
  GroupStatus& tasks = status.groups[attempt.group];
  --tasks.running;
  status.cpu_time += attempt.outcome.cpu_time;
  round_.writes.spans.push_back({.job = live.job,
                                 .group = attempt.group,
                                 .from = attempt.started,
                                 .to = attempt.outcome.ended.value_or(attempt.started),
                                 .cpu_time = attempt.outcome.cpu_time});
  status.ended = std::max(status.ended, attempt.outcome.ended);
  if (attempt.reason == EndReason::kPreempted) count_loss(live, attempt);
  if (status.master) count_holding(live.job->spec.groups[attempt.group], attempt, *status.master);
  if (attempt.state == State::kSucceeded) {
    ++tasks.succeeded;
  } else if (attempt.state == State::kFailed) {
    ++tasks.failed;
    if (!status.first_failure && !live.job->is_worker(attempt.group)) {
      status.first_failure = failure_of(*live.job, attempt);
    }
  } else if (attempt.state != State::kPending) {
    ++tasks.cancelled;
  } else if (!status.gang) {
    live.requeued[attempt.group].push_back(attempt);
  }
}

Round Control::decide(Time now) {
  enforce_time_limits(now);
  const std::optional<Time> node_alarm = ring_node_alarms(now);
  // Kills come after the scheduler, which may call them off. Those of tasks that were never
  // launched free their room at once.
  do {
    end_unlaunched(now);
    schedule(now);
    round_.wake_at = kill_overdue(now);
  } while (!stopped_unlaunched_.empty());

  for (LiveJob* const live : touched_) {
    settle(now, *live);
    live->is_touched = false;
    round_.writes.statuses.emplace_back(live->job->id, live->status);
  }
  touched_.clear();
  report_to_market(now);
  std::ranges::sort(round_.reweigh);
  round_.reweigh.erase(std::ranges::unique(round_.reweigh).begin(), round_.reweigh.end());
  const std::optional<Deadlines::Entry> deadline = first_deadline();
  const Time wake_at =
      std::min({round_.wake_at.value_or(kNoEnd), scheduler_.wake_at().value_or(kNoEnd),
                deadline ? deadline->first : kNoEnd, node_alarm.value_or(kNoEnd)});
  if (wake_at != kNoEnd) round_.wake_at = wake_at;
  return take_round();
}

// The next is likely to be as large, and its records are dear to move as it grows.
Round Control::take_round() {
  Round done = std::exchange(round_, {});
  const auto expect = [](auto& next, const auto& last) {
    next.reserve(last.size() + (last.size() / 4));
  };
  expect(round_.writes.attempts, done.writes.attempts);
  expect(round_.writes.statuses, done.writes.statuses);
  expect(round_.decisions, done.decisions);
  return done;
}

void Control::schedule(Time now) {
  // Jobs that are over go first, since others may wait for their place.
  std::ranges::sort(touched_, {}, [](const LiveJob* live) { return live->job->id; });
  std::erase_if(touched_, [&](LiveJob* live) { return settle(now, *live); });
  for (const LiveJob* const live : touched_) {
    scheduler_.set_job(live->job, live->status, live->queue);
  }
  for (const QueueId queue : std::exchange(left_queues_, {})) close_if_empty(queue);

  const Rulings rulings = scheduler_.decide(now);
  const std::span<const Placement> placements = rulings.placements;
  round_.writes.attempts.reserve(round_.writes.attempts.size() + placements.size());
  round_.decisions.reserve(round_.decisions.size() + placements.size());
  for (std::size_t next = 0; next < placements.size();) {
    if (jobs_.at(placements[next].attempt.job).status.gang) {
      next += start_gang(now, placements.subspan(next));
    } else {
      start(now, placements[next++]);
    }
  }
  for (const AttemptId id : rulings.spared) call_off(id);
  for (const PreemptNotice& given : rulings.notices) give_notice(now, given);
}

void Control::enter(const LiveJob& live) {
  scheduler_.set_job(live.job, live.status, live.queue);
  for (const std::uint64_t serial : live.running.sorted_ids()) {
    const RunningAttempt& running = live.running.at(serial);
    scheduler_.occupy(running.node, attempt_of(running));
    if (running.reason || (live.status.gang && live.status.gang->fate)) {
      scheduler_.note_leaving(running.node, running.id);
    }
  }
}

void Control::save(const RunningAttempt& running) {
  round_.writes.attempts.push_back(attempt_of(running));
}

void Control::touch(LiveJob& live) {
  if (!std::exchange(live.is_touched, true)) touched_.push_back(&live);
}

void Control::set_deadline(RunningAttempt& running, Time when) {
  if (std::exchange(running.deadline, when) != when) add_deadline({when, running.id});
}

void Control::add_deadline(const Deadlines::Entry& entry) {
  deadlines_.add(entry, std::bind_front(&Control::stands, this));
}

std::optional<Deadlines::Entry> Control::first_deadline() {
  return deadlines_.first(std::bind_front(&Control::stands, this));
}

bool Control::stands(const Deadlines::Entry& entry) const {
  const auto& [when, id] = entry;
  if (id.serial == 0) {
    const LiveJob* const live = jobs_.find(id.job);
    return live != nullptr && live->status.expiry == when && !live->status.cancelling;
  }
  const RunningAttempt* const running = find_running(id);
  return running != nullptr && running->deadline == when;
}

RunningAttempt& Control::track(LiveJob& live, NodeId node, const Attempt& attempt) {
  nodes_[raw(node)].busy_gpus.insert(attempt.gpus.begin(), attempt.gpus.end());
  RunningAttempt& running = live.running[attempt.id.serial] = RunningAttempt::from(attempt, node);
  const JobSpec& spec = live.job->spec;
  const std::optional<Duration> limit =
      attempt.launched ? spec.time_limit : spec.master->start_limit;
  if (limit && !attempt.reason) set_deadline(running, attempt.started + *limit);
  return running;
}

void Control::start(Time now, const Placement& placement) {
  const JobId id = placement.attempt.job;
  const std::uint32_t group = placement.group;
  LiveJob& live = jobs_.at(id);
  GroupStatus& tasks = live.status.groups[group];
  live.status.attempts = placement.attempt.serial;
  Attempt attempt{
      .id = placement.attempt,
      .group = group,
      .node = scheduler_.ledger().nodes[placement.node].spec.name,
      .gpus = pick_gpus(live.job->spec.groups[group], nodes_[raw(placement.node)].busy_gpus),
      .started = now};
  if (const auto waiting = live.requeued.find(group); waiting == live.requeued.end()) {
    attempt.index = tasks.started++;
  } else {
    std::deque<Attempt>& again = waiting->second;
    attempt.index = again.front().index;
    attempt.number = again.front().number + 1;
    attempt.failures = again.front().failures;
    attempt.false_starts = again.front().false_starts;
    again.pop_front();
    if (again.empty()) live.requeued.erase(waiting);
  }
  if (const std::optional<GangStatus>& gang = live.status.gang) {
    attempt.number = gang->number;
    attempt.failures = gang->failures;
    attempt.false_starts = gang->false_starts;
  }
  ++tasks.running;
  ++round_.events.starts;
  if (!live.status.started) {
    live.status.started = now;
    round_.events.waits.push_back(now - live.job->submitted);
  }
  if (std::optional<MasterStatus>& master = live.status.master) {
    if (group == 0) {
      master = MasterStatus{.number = attempt.number,
                            .serial = attempt.id.serial,
                            .failures = master->failures,
                            .held = master->held};
    }
    attempt.master_number = master->number;
    attempt.launched = group == 0;
  }
  const RunningAttempt& running = track(live, placement.node, attempt);
  round_.writes.attempts.push_back(std::move(attempt));
  round_.reweigh.push_back(placement.node);
  touch(live);

  if (!running.launched) return;
  const std::optional<MasterSpec>& master = live.job->spec.master;
  send_start(live, running, master ? master->submission : "");
  if (master) hear_from_master(now, id);
}

void Control::send_start(LiveJob& live, const RunningAttempt& running, std::string request) {
  const NodeId node = running.node;
  const CpuClaim claim = claim_of(live, running);
  if (live.cpu_group.empty()) live.cpu_group = cpu_group_of(cluster(), claim);
  Launch launch{.attempt = running.id,
                .job = live.job,
                .group = running.group,
                .index = running.index,
                .count = live.status.groups[running.group].count,
                .number = running.particulars().number,
                .gpus = running.particulars().gpus,
                .cpu_group = live.cpu_group,
                .master_number = running.master_number,
                .request = std::move(request)};
  if (claim.reserved_millicores > 0) {
    launch.cpu_weight = static_cast<double>(claim.reserved_millicores) /
                        static_cast<double>(scheduler_.ledger().nodes[node].capacity[kCoreKind]);
  }
  round_.reweigh.push_back(node);
  round_.decisions.emplace_back(Start{.node = node, .launch = std::move(launch)});
}

// The first reason stands: a task stopped at its time limit and then cancelled ran out of time.
void Control::stop(const LiveJob& live, RunningAttempt& running, EndReason reason) {
  if (!running.reason) {
    running.reason = reason;
    save(running);
  }
  scheduler_.note_leaving(running.node, running.id);
  if (!running.launched) {
    stopped_unlaunched_.insert(running.id);
    return;
  }
  round_.decisions.emplace_back(
      Stop{.node = running.node,
           .attempt = running.id,
           .urgency = running.is_killed || running.reason == EndReason::kPreempted
                          ? Urgency::kAtOnce
                          : live.status.cancelling.value_or(Urgency::kWithGrace)});
}

void Control::stop_all(LiveJob& live, EndReason reason) {
  for (const std::uint64_t serial : live.running.sorted_ids()) {
    stop(live, live.running.at(serial), reason);
  }
}

void Control::enforce_time_limits(Time now) {
  for (auto due = first_deadline(); due && due->first <= now; due = first_deadline()) {
    const AttemptId id = due->second;
    if (id.serial == 0) {
      cancel(id.job, Urgency::kWithGrace);
      continue;
    }
    LiveJob& live = jobs_.at(id.job);
    RunningAttempt& running = live.running.at(id.serial);
    running.deadline = kNoEnd;
    stop(live, running, EndReason::kTimeLimit);
  }
}

// Derives the job's state from its tasks', and lets go of the job if it is over.
bool Control::settle(Time now, LiveJob& live) {
  JobStatus& status = live.status;
  const GroupStatus all = status.total();
  const bool waits = has_waiting_tasks(status);
  status.waiting_since = waits ? std::optional(status.waiting_since.value_or(now)) : std::nullopt;
  // A master alone decides how its job ends.
  const GroupStatus tasks = status.master ? status.groups[0] : all;
  if (all.running > 0) {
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
  if (!is_over(status.state)) return false;

  const JobId id = live.job->id;
  scheduler_.remove_job(id);
  note_exit(live);
  learn_from(*live.job, status, live.queue);
  round_.writes.statuses.emplace_back(id, std::move(status));

  jobs_.erase(id);
  return true;
}

}  // namespace heddle
