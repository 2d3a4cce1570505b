#include "faults/model_machine.h"

#include <algorithm>
#include <csignal>

namespace heddle::faults {

ModelMachine::ModelMachine(Stage& stage, Referee& referee, NodeSpec spec, std::string label)
    : clocks(Clocks::any(stage.chance)),
      stage_(stage),
      referee_(referee),
      spec_(std::move(spec)),
      label_(std::move(label)) {}

NodeReport ModelMachine::report() const {
  NodeReport report{.spec = spec_,
                    .accepts_tasks = !is_leaving,
                    .trouble = trouble,
                    .last_logged_job = last_logged_job_,
                    .applications = {applications_.begin(), applications_.end()}};
  for (const auto& [id, task] : tasks_) report.attempts.emplace(id, task.outcome);
  return report;
}

void ModelMachine::start(const Launch& launch) {
  const JobSpec& job = launch.job->spec;
  Chance& chance = stage_.chance;
  stage_.trace(label_, "starts {}, task {}.{} of {}", to_string(launch.attempt), launch.group,
               launch.index, job.name);
  referee_.on_order_to_start(spec_.name, launch);
  last_logged_job_ = std::max(last_logged_job_, launch.attempt.job);
  if (job.master) applications_.insert(job.master->external_id);

  const bool is_long = job.fence || launch.job->is_master(launch.group) || chance.one_in(4);
  const Duration work =
      is_long ? chance.between(5s, job.fence ? 40s : 30s) : chance.between(0s, 6s);
  Task& task = tasks_[launch.attempt] = {.launch = launch,
                                         .answer = static_cast<Answer>(chance.below(3)),
                                         .began = stage_.now(),
                                         .work_ends = stage_.now() + work};
  const bool is_fenced_out = job.fence && lease_.until <= clocks.uptime(stage_.now());
  if (is_fenced_out) stage_.note(label_, "state: fenced task refused for lack of a lease");
  if (is_fenced_out || is_leaving) {
    task.so_far.interrupted = true;
    end(task, false);
    return;
  }
  if (job.at_lease_end() == AtLeaseEnd::kFreeze) {
    task.is_frozen = true;
    task.at_thaw.emplace_back([this](Task& thawed) { begin_work(thawed); });
  } else {
    referee_.on_process_runs(launch);
    begin_work(task);
  }
  if (job.at_lease_end() != AtLeaseEnd::kRunOn) check_lease(task);
}

void ModelMachine::begin_work(Task& task) {
  task.has_process = true;
  referee_.on_process_start(task.launch);
  const bool is_broken = stage_.now() < fails_tasks_until;
  const int status = is_broken || stage_.chance.one_in(8) ? 3 : 0;
  const Duration work = is_broken ? 50ms : task.work_ends - task.began;
  if_running_after(work, task.launch.attempt, [this, status](Task& done) {
    done.so_far.exit_code = status;
    end(done, true);
  });
}

void ModelMachine::stop(AttemptId id, Urgency urgency) {
  stage_.trace(label_, "is told to stop {} {}", to_string(id), name_of(urgency));
  if (Task* const task = find_alive(id)) obey(*task, urgency);
}

void ModelMachine::warn(AttemptId id) {
  Task* const task = find_alive(id);
  if (task == nullptr) return;
  stage_.trace(label_, "warns {}", to_string(id));
  task->so_far.warned = Warned::kLongBefore;
  task->spared_until = stage_.now() + task->launch.job->spec.grace;
  signal(*task);
}

void ModelMachine::forget(AttemptId id) {
  const auto found = tasks_.find(id);
  if (found == tasks_.end() || !found->second.outcome) return;
  referee_.on_forget(id);
  tasks_.erase(found);
}

void ModelMachine::discard(const Leftovers& leftovers) {
  for (const std::string& application : leftovers.applications) applications_.erase(application);
}

void ModelMachine::renew(const Lease& lease) {
  lease_ = lease;
  const Duration left = lease.until - clocks.uptime(stage_.now());
  referee_.on_lease(label_, stage_.now() + clocks.true_span(left), lease.length);
}

Usage ModelMachine::usage(AttemptId id) const {
  return {.cpu_time = stage_.now() - tasks_.at(id).began};
}

std::vector<AttemptId> ModelMachine::running() const {
  std::vector<AttemptId> ids;
  for (const auto& [id, task] : tasks_) {
    if (!task.outcome) ids.push_back(id);
  }
  return ids;
}

std::vector<std::pair<AttemptId, Duration>> ModelMachine::masters() const {
  std::vector<std::pair<AttemptId, Duration>> found;
  for (const auto& [id, task] : tasks_) {
    if (!task.outcome && !task.is_frozen && !task.is_orphan &&
        task.launch.job->is_master(task.launch.group)) {
      found.emplace_back(id, task.work_ends - stage_.now());
    }
  }
  return found;
}

void ModelMachine::lose_power() {
  for (auto& [id, task] : tasks_) {
    if (!task.outcome) lose(task);
  }
  clocks.booted = stage_.now();
}

void ModelMachine::kill_supervisors() {
  for (auto& [id, task] : tasks_) task.is_orphan = true;
}

void ModelMachine::kill_orphans() {
  for (auto& [id, task] : tasks_) {
    if (!task.outcome && task.is_orphan) lose(task);
  }
}

void ModelMachine::kill_leased() {
  for (auto& [id, task] : tasks_) {
    const bool is_leased = task.launch.job->spec.at_lease_end() != AtLeaseEnd::kRunOn;
    if (!task.outcome && is_leased) obey(task, Urgency::kAtOnce);
  }
}

void ModelMachine::lose(Task& task) {
  task.outcome = {.interrupted = true, .note = "its supervisor died"};
  referee_.on_process_end(task.launch);
  referee_.on_outcome(task.launch.attempt, *task.outcome, false);
}

ModelMachine::Task* ModelMachine::find_alive(AttemptId id) {
  const auto found = tasks_.find(id);
  return found == tasks_.end() || found->second.outcome ? nullptr : &found->second;
}

// The delay is on this machine's clock.
void ModelMachine::if_alive_after(Duration delay, AttemptId id, Act act) {
  stage_.after(std::max(clocks.true_span(delay), 1ms), [this, id, act = std::move(act)] {
    if (Task* const task = find_alive(id)) act(*task);
  });
}

void ModelMachine::if_running_after(Duration delay, AttemptId id, Act act) {
  if_alive_after(delay, id, [this, id, act = std::move(act)](Task& task) {
    if (task.is_orphan) return;
    if (task.is_frozen) {
      task.at_thaw.emplace_back(
          [this, id, act](Task& /*thawed*/) { if_running_after(0ms, id, act); });
    } else {
      act(task);
    }
  });
}

void ModelMachine::signal(Task& task) {
  if (task.answer == Answer::kIgnores) return;
  const Duration delay = stage_.chance.between(0ms, task.launch.job->spec.grace / 2);
  if_running_after(delay, task.launch.attempt, [this](Task& signalled) {
    if (signalled.answer == Answer::kDies) {
      signalled.so_far.signal = SIGTERM;
    } else {
      signalled.so_far.exit_code = 0;
    }
    end(signalled, false);
  });
}

void ModelMachine::obey(Task& task, Urgency urgency) {
  if (!std::exchange(task.so_far.interrupted, true)) {
    kill_after(task.launch.job->spec.grace, task);
    if (urgency == Urgency::kWithGrace) signal(task);
  }
  if (urgency == Urgency::kWithGrace && task.has_process) return;
  task.is_doomed = true;
  kill_after(0ms, task);
}

void ModelMachine::kill_after(Duration delay, const Task& task) {
  if_alive_after(delay + stage_.chance.between(0ms, 50ms), task.launch.attempt,
                 [this](Task& killed) {
                   if (killed.is_orphan) return;
                   if (killed.is_frozen) stage_.count("state: frozen task killed");
                   killed.so_far.signal = SIGKILL;
                   end(killed, false);
                 });
}

void ModelMachine::check_lease(Task& task) {
  const JobSpec& job = task.launch.job->spec;
  const Duration left = lease_.until - clocks.uptime(stage_.now());
  if (job.fence || left > 0ms) referee_.check_fence(task.launch.attempt, lease_.length);
  if (task.is_orphan && left <= lease_.length / 4) {
    stage_.note(label_, "state: orphan killed by the guard");
    lose(task);
    return;
  }
  const Duration grace = job.fence ? std::min(job.grace, lease_.length / 4) : 0ms;
  if (left > grace || !job.fence) {
    if (!job.fence && !task.is_orphan) freeze_or_thaw(task, left > 0ms);
    if_alive_after(left > grace ? std::min<Duration>(left - grace, 1s) : 1s, task.launch.attempt,
                   [this](Task& leased) { check_lease(leased); });
    return;
  }
  stage_.note(label_, "state: fenced task stopped by its lease");
  obey(task, Urgency::kWithGrace);
  kill_after(left, task);
  // Its supervisor may yet be killed.
  if_alive_after(left, task.launch.attempt, [this](Task& last) {
    if (last.is_orphan) lose(last);
  });
}

void ModelMachine::freeze_or_thaw(Task& task, bool has_lease) {
  if (!has_lease && !std::exchange(task.is_frozen, true)) {
    stage_.note(label_, "state: task frozen");
    referee_.on_process_rests(task.launch);
  }
  if (!has_lease || !task.is_frozen || task.is_doomed) return;
  if (task.has_process) stage_.note(label_, "state: task thawed");
  task.is_frozen = false;
  referee_.on_process_runs(task.launch);
  for (const Act& act : std::exchange(task.at_thaw, {})) act(task);
}

void ModelMachine::end(Task& task, bool is_own_result) {
  const AttemptId id = task.launch.attempt;
  Outcome& outcome = task.outcome.emplace(task.so_far);
  outcome.ended = clocks.wall(stage_.now());
  outcome.cpu_time = stage_.now() - task.began;
  if (stage_.now() < task.spared_until) outcome.warned = Warned::kWithinGrace;
  stage_.trace(label_, "{} ends: status {}, signal {}, interrupted {}, warned {}", to_string(id),
               outcome.exit_code.value_or(-1), outcome.signal.value_or(0), outcome.interrupted,
               name_of(*outcome.warned));
  if (task.has_process) referee_.on_process_end(task.launch);
  referee_.on_outcome(id, outcome, is_own_result);
  on_end(id, outcome);
}

}  // namespace heddle::faults
