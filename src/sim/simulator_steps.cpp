// The part of Simulator that applies a workload's steps.

#include "base/text.h"
#include "sim/simulator.h"

namespace heddle::sim {

void Simulator::fetch_step() {
  step_.reset();
  if (steps_taken_ < workload_.steps) step_ = workload_.step(steps_taken_++);
}

void Simulator::apply(Submit submit) {
  if (history_.jobs.empty()) {
    history_.begin = now_;
    history_.offered = {};
  }
  if (curves_) curves_->begin(now_);
  JobHistory job{.name = submit.label.empty() ? submit.spec.name : submit.label,
                 .queue = submit.spec.queue,
                 .submitted = now_};
  if (const auto queue = find_queue(control_.cluster(), job.queue)) {
    job.queue = control_.cluster().at(*queue).path;
  }
  const auto admitted = control_.submit(now_, submit.owner, std::move(submit.spec));
  if (!admitted) {
    const std::string reason = describe(admitted.error());
    tell("reject", [&] { return Json{{"job", job.name}, {"reason", reason}}; });
    history_.rejections.push_back({.job = job.name, .queue = job.queue, .text = reason});
    return;
  }
  job.priority = admitted->priority;
  job.queue = admitted->queue;
  tell("submit",
       [&] { return Json{{"job", job.name}, {"queue", job.queue}, {"priority", job.priority}}; });
  for (const std::string& warning : admitted->warnings) warn("job " + quote(job.name), warning);
  live_[admitted->id] = {.owner = std::move(submit.owner),
                         .behaviours = std::move(submit.behaviours)};
  if (submit.script) masters_.add(admitted->id, std::move(submit.script));
  history_.jobs.push_back(std::move(job));
  ensure(raw(admitted->id) == history_.jobs.size(), "job ids count from 1");
}

// The tasks go at once, so that their room is free in this instant's first round.
void Simulator::apply(const Cancel& cancel) {
  const std::optional<JobId> id = find_unfinished(cancel.may_be_over ? "" : "cancel", cancel.job);
  if (!id) return;
  control_.cancel(*id, Urgency::kWithGrace);
  for (const auto& [node, attempt] : control_.running_attempts(*id)) {
    end(attempt, Ending::kStopped);
  }
}

void Simulator::apply(const SetJob& set) {
  const std::optional<JobId> id = find_unfinished("set_job", set.job);
  if (!id) return;
  const std::string subject = "set_job of " + quote(set.job);
  const Result<Warnings> changed = control_.change(live_.at(*id).owner, *id, set.change);
  if (!changed) {
    warn(subject, "refused: " + describe(changed.error()));
    return;
  }
  for (const std::string& warning : *changed) warn(subject, warning);
}

void Simulator::apply(const SetQueue& set) {
  const std::string path = set.keys.at("path");
  const std::string subject = "set_queue of " + quote(path);
  const bool is_new = !find_queue(settings_.cluster(), path);
  const Result<> changed = [&]() -> Result<> {
    Settings settings = TRY(settings_.with_queue(set.keys));
    const std::size_t money_keys = set.keys.count("budget") + set.keys.count("rate");
    if (is_new || set.keys.size() > 1 + money_keys) TRY(control_.reconfigure(settings.cluster()));
    settings_ = std::move(settings);
    const QueueSpec& queue = settings_.cluster().at(TRY(find_queue(settings_.cluster(), path)));
    if (set.keys.contains("budget")) {
      TRY(control_.set_balance(queue.path, queue.opening.budget.value()));
    }
    if (set.keys.contains("rate")) {
      TRY(control_.set_rate({.uid = 0}, queue.path, queue.opening.rate));
    }
    return {};
  }();
  if (!changed) {
    warn(subject, "refused: " + describe(changed.error()));
  } else if (is_new) {
    warn(subject, "there was no such queue, so it was added");
  }
}

void Simulator::apply(const SetNode& set) {
  if (is_up_[set.node] == set.up) return;
  is_up_[set.node] = set.up;
  const NodeSpec& spec = workload_.nodes[set.node];
  std::vector<AttemptId> lost;
  if (set.up) {
    capacity_ += spec.capacity;
  } else {
    capacity_ -= spec.capacity;
    for (const auto& [id, task] : tasks_) {
      if (raw(task.node) == set.node) lost.push_back(id);
    }
  }
  if (curves_) curves_->set_capacity(now_, capacity_);
  for (const AttemptId id : lost) end(id, Ending::kLost);
  const NodeId id = control_.observe_node(now_, {.spec = spec, .accepts_tasks = set.up});
  ensure(raw(id) == set.node, "node ids count from 0");
  for (const AttemptId attempt : lost) {
    history_.of(attempt.job).losses.work_core_s += stop_siblings(attempt.job);
  }
}

void Simulator::apply(TakeSnapshot /*step*/) {
  if (watchers_.on_snapshot) ++snapshots_wanted_;
}

// Only a scenario's events name jobs, so a trace never pays for the index. With no `event`
// to blame there is no warning.
std::optional<JobId> Simulator::find_unfinished(std::string_view event, const std::string& name) {
  while (ids_.size() < history_.jobs.size()) {
    const JobId id{ids_.size() + 1};
    ensure(ids_.emplace(history_.of(id).name, id).second, "a scenario's job names differ");
  }
  const auto found = ids_.find(name);
  if (found != ids_.end() && control_.is_unfinished(found->second)) return found->second;
  if (event.empty()) return std::nullopt;
  warn(compose("{} of {}", event, quote(name)),
       found == ids_.end() ? "ignored, since the job has not been submitted, or was rejected"
                           : "ignored, since the job has finished");
  return std::nullopt;
}

}  // namespace heddle::sim
