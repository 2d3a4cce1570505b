#include "sim/agents.h"

#include <algorithm>

#include "base/units.h"
#include "codec/json_values.h"

namespace heddle::sim {
namespace {

Outcome outcome_of(Ending how) {
  if (how == Ending::kStopped) return {.interrupted = true};
  // Control would stop a task at its limit only within a round, and so decide once with the room
  // still taken. A failure has the same effects as that stop, and is known before the round.
  return {.exit_code = how == Ending::kOverLimit || how == Ending::kFailed ? 1 : 0};
}

}  // namespace

bool Agents::carry_out(const std::vector<Decision>& decisions) {
  bool stopped = false;
  for (const Decision& decision : decisions) {
    if (const auto* const order = std::get_if<Start>(&decision)) start(*order);
    if (const auto* const order = std::get_if<Warn>(&decision)) give_notice(order->attempt);
    if (const auto* const order = std::get_if<Stop>(&decision)) {
      if (!tasks_.contains(order->attempt)) continue;
      end(order->attempt, Ending::kStopped);
      stopped = true;
    }
  }
  tell_new_takers();
  return stopped;
}

void Agents::start(const Start& order) {
  const Launch& launch = order.launch;
  Task task{.job = launch.job,
            .group = launch.group,
            .index = launch.index,
            .node = order.node,
            .started = now_};
  const std::optional<Run> run =
      launch.job->spec.master ? masters_.note_start(now_, launch) : run_left(launch);
  if (run) {
    set_due(launch.attempt, task,
            {.at = run->end_from(now_, launch.job->spec.time_limit),
             .how = run->fails ? Ending::kFailed : Ending::kFinished});
  } else if (const std::optional<Duration> limit = launch.job->spec.time_limit) {
    set_due(launch.attempt, task, {.at = now_ + *limit, .how = Ending::kOverLimit});
  }
  ++recorder_.history().tasks_started;
  recorder_.note_use(*task.job, task.group, 1);
  recorder_.tell("start", [&] { return fields_of(task); });
  tasks_.emplace(launch.attempt, std::move(task));
}

std::optional<Run> Agents::run_left(const Launch& launch) const {
  const JobWork& job = jobs_.at(launch.job->id);
  const RunningAttempt* const attempt = control_.view().find_running(launch.attempt);
  std::optional<Run> run =
      job.behaviours.at(launch.group)
          .run_of(
              static_cast<std::size_t>(launch.index),
              static_cast<std::size_t>(attempt == nullptr ? 0 : attempt->particulars().failures));
  const auto saved = job.saved.find({launch.group, launch.index});
  if (run && saved != job.saved.end()) run->duration -= std::min(saved->second, run->duration);
  return run;
}

void Agents::set_due(AttemptId id, Task& task, Due due) {
  if (const std::optional<Duration> limit = task.job->spec.time_limit) {
    due = std::min(due, {.at = task.started + *limit, .how = Ending::kOverLimit});
  }
  if (task.due) due_.erase({*task.due, id});
  task.due = due;
  due_.emplace(due, id);
}

const Notice& Agents::notice_of(AttemptId id) const {
  return control_.view().find_running(id)->particulars().notice.value();
}

void Agents::tell_notice(AttemptId id) {
  const Notice& notice = notice_of(id);
  takers_[id] = notice.taker;
  recorder_.mark_activity();
  recorder_.tell("notice", [&] {
    Json fields = fields_of(tasks_.at(id));
    fields.update({{"taker", recorder_.job(notice.taker).name},
                   {"taker_queue", notice.taker_queue},
                   {"ground", name_of(notice.ground)},
                   {"kill_at", plain_number(to_seconds(notice.kill_at.time_since_epoch()))}});
    return fields;
  });
}

// A notice that passes to another taker sends the task no second signal.
void Agents::tell_new_takers() {
  std::erase_if(takers_, [&](const auto& told) {
    return !tasks_.contains(told.first) || notice_of(told.first).called_off;
  });
  for (const auto& [id, taker] : takers_) {
    if (notice_of(id).taker != taker) tell_notice(id);
  }
}

void Agents::give_notice(AttemptId id) {
  if (!tasks_.contains(id)) return;
  Task& task = tasks_.at(id);
  tell_notice(id);
  const Notice& notice = notice_of(id);
  if (task.due && task.due->how == Ending::kSaved) return;
  task.warned = now_;
  const auto checkpoint = jobs_.at(id.job).behaviours.at(task.group).checkpoint;
  if (checkpoint && now_ + *checkpoint <= notice.kill_at) {
    set_due(id, task, {.at = now_ + *checkpoint, .how = Ending::kSaved});
  }
}

std::optional<Time> Agents::next_due() const {
  return due_.empty() ? std::nullopt : std::optional(due_.begin()->first.at);
}

bool Agents::finish_due_tasks() {
  const std::int64_t before = tasks_ended_;
  while (!due_.empty() && due_.begin()->first.at == now_) {
    const auto [due, id] = *due_.begin();
    end(id, due.how);
    if (due.how == Ending::kOverLimit || due.how == Ending::kFailed) stop_siblings(id.job);
  }
  return tasks_ended_ > before;
}

void Agents::end(AttemptId id, Ending how) {
  const Task task = std::move(tasks_.extract(id).mapped());
  if (task.due) due_.erase({*task.due, id});
  JobHistory& job = recorder_.job(id.job);
  job.work.add(task.job->shape(task.group), now_ - task.started);
  ++tasks_ended_;
  recorder_.note_use(*task.job, task.group, -1);
  const bool is_done = how == Ending::kFinished || how == Ending::kFailed;
  // A master's tasks may be under notice with no signal.
  const bool has_master = task.job->spec.master.has_value();
  if (has_master) masters_.note_end(now_, id, is_done || how == Ending::kOverLimit);
  if (how == Ending::kFailed) jobs_.at(id.job).saved.erase({task.group, task.index});
  std::string_view event = is_done ? "finish" : "stop";
  if (how == Ending::kLost) {  // Control learns of it from the node's report.
    event = "lost";
    job.losses.work_core_s += work_of(task);
  } else if (!task.warned && !has_master) {
    control_.tasks().observe_end(now_, task.node, id, outcome_of(how));
  } else if (end_warned(id, task, how)) {
    event = "preempt";
  }
  market_.note_end(/*is_progress=*/event == "finish");
  recorder_.tell(event, [&] { return fields_of(task); });
}

bool Agents::end_warned(AttemptId id, const Task& task, Ending how) {
  if (how == Ending::kSaved) {
    jobs_.at(id.job).saved[{task.group, task.index}] += task.warned.value() - task.started;
    ensure(control_.tasks().note_checkpoint(now_, id).has_value(), "a running task may checkpoint");
  }
  const Losses before = control_.view().losses_of(kRootQueue);
  control_.tasks().observe_end(now_, task.node, id, outcome_of(how));
  const Losses after = control_.view().losses_of(kRootQueue);
  Losses& losses = recorder_.job(id.job).losses;
  losses.preemptions += after.preemptions - before.preemptions;
  losses.work_core_s += after.work_core_s - before.work_core_s;
  return after.preemptions > before.preemptions;
}

double Agents::stop_siblings(JobId id) {
  double core_s = 0;
  const auto first = tasks_.lower_bound({.job = id});
  if (first == tasks_.end() || !first->second.job->spec.gang) return core_s;
  for (const auto& [node, attempt] : control_.view().running_attempts(id)) {
    if (control_.view().find_running(attempt)->reason != EndReason::kCancelled) continue;
    if (const Task& task = tasks_.at(attempt); !task.warned) core_s += work_of(task);
    end(attempt, Ending::kStopped);
  }
  return core_s;
}

void Agents::set_node(NodeId node, const NodeSpec& spec, bool is_up) {
  std::vector<AttemptId> lost;
  if (!is_up) {
    for (const auto& [id, task] : tasks_) {
      if (task.node == node) lost.push_back(id);
    }
  }
  for (const AttemptId id : lost) end(id, Ending::kLost);
  const NodeId id =
      control_.reconciler().observe_node(now_, {.spec = spec, .accepts_tasks = is_up});
  ensure(id == node, "node ids count from 0");
  for (const AttemptId attempt : lost) {
    recorder_.job(attempt.job).losses.work_core_s += stop_siblings(attempt.job);
  }
}

void Agents::count_unfinished_work() {
  const Time until = recorder_.history().end;
  for (const auto& [id, task] : tasks_) {
    recorder_.job(id.job).work.add(task.job->shape(task.group), until - task.started);
  }
}

double Agents::work_of(const Task& task) const {
  const std::int64_t millicores = task.job->spec.groups[task.group].millicores_or_default();
  return to_cores(millicores) * to_seconds(now_ - task.started);
}

Json Agents::fields_of(const Task& task) const {
  return {{"job", recorder_.job(task.job->id).name},
          {"group", task.job->spec.groups[task.group].name},
          {"index", task.index},
          {"node", control_.view().spec_of_node(task.node).name}};
}

}  // namespace heddle::sim
