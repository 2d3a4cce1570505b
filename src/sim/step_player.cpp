#include "sim/step_player.h"

#include "base/text.h"
#include "core/lifecycle/rules/admission_rules.h"

namespace heddle::sim {

StepPlayer::StepPlayer(const Time& now, const Workload& workload, Settings settings,
                       Control& control, Masters& masters, Agents& agents, Recorder& recorder)
    : now_(now),
      workload_(workload),
      settings_(std::move(settings)),
      control_(control),
      masters_(masters),
      agents_(agents),
      recorder_(recorder),
      is_up_(workload.nodes.size()) {
  for (std::size_t node = 0; node < is_up_.size(); ++node) apply(SetNode{node, /*up=*/true});
  fetch_step();
}

int StepPlayer::apply_due_steps() {
  for (; step_ && step_->at == now_; fetch_step()) {
    recorder_.mark_activity();
    std::visit([this](auto& action) { this->apply(std::move(action)); }, step_->action);
  }
  return std::exchange(snapshots_wanted_, 0);
}

void StepPlayer::fetch_step() {
  step_.reset();
  if (steps_taken_ < workload_.steps) step_ = workload_.step(steps_taken_++);
}

void StepPlayer::apply(Submit submit) {
  recorder_.note_submission();
  History& history = recorder_.history();
  JobHistory job{.name = submit.label.empty() ? submit.spec.name : submit.label,
                 .queue = submit.spec.queue,
                 .submitted = now_};
  if (const auto queue = find_queue(control_.view().cluster(), job.queue)) {
    job.queue = control_.view().cluster().at(*queue).path;
  }
  const auto admitted =
      control_.admission().submit(now_, std::move(submit.owner), std::move(submit.spec));
  if (!admitted) {
    const std::string reason = describe(admitted.error());
    recorder_.tell("reject", [&] { return Json{{"job", job.name}, {"reason", reason}}; });
    history.rejections.push_back({.job = job.name, .queue = job.queue, .text = reason});
    return;
  }
  job.priority = admitted->priority;
  job.queue = admitted->queue;
  recorder_.tell("submit", [&] {
    return Json{{"job", job.name}, {"queue", job.queue}, {"priority", job.priority}};
  });
  for (const std::string& warning : admitted->warnings) {
    recorder_.warn("job " + quote(job.name), warning);
  }
  agents_.add_job(admitted->id, std::move(submit.behaviours));
  if (submit.script) masters_.add(admitted->id, std::move(submit.script));
  history.jobs.push_back(std::move(job));
  ensure(raw(admitted->id) == history.jobs.size(), "job ids count from 1");
}

// The tasks go at once, so that their room is free in this instant's first round.
void StepPlayer::apply(const Cancel& cancel) {
  const std::optional<JobId> id = find_unfinished(cancel.may_be_over ? "" : "cancel", cancel.job);
  if (!id) return;
  control_.tasks().cancel(*id, Urgency::kWithGrace);
  for (const auto& [node, attempt] : control_.view().running_attempts(*id)) {
    agents_.end(attempt, Ending::kStopped);
  }
}

void StepPlayer::apply(const SetJob& set) {
  const std::optional<JobId> id = find_unfinished("set_job", set.job);
  if (!id) return;
  const std::string subject = "set_job of " + quote(set.job);
  const User owner = control_.view().unfinished_job(*id).value().job->owner;
  const Result<Warnings> changed = control_.admission().change(owner, *id, set.change);
  if (!changed) {
    recorder_.warn(subject, "refused: " + describe(changed.error()));
    return;
  }
  for (const std::string& warning : *changed) recorder_.warn(subject, warning);
}

void StepPlayer::apply(const SetQueue& set) {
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
      TRY(control_.billing().set_balance(queue.path, queue.opening.budget.value()));
    }
    if (set.keys.contains("rate")) {
      TRY(control_.billing().set_rate({.uid = 0}, queue.path, queue.opening.rate));
    }
    return {};
  }();
  if (!changed) {
    recorder_.warn(subject, "refused: " + describe(changed.error()));
  } else if (is_new) {
    recorder_.warn(subject, "there was no such queue, so it was added");
  }
}

void StepPlayer::apply(const SetNode& set) {
  if (is_up_[set.node] == set.up) return;
  is_up_[set.node] = set.up;
  recorder_.note_node(workload_.nodes[set.node], set.up);
  agents_.set_node(static_cast<NodeId>(set.node), workload_.nodes[set.node], set.up);
}

// Only a scenario's events name jobs, so a trace never pays for the index. With no `event`
// to blame there is no warning.
std::optional<JobId> StepPlayer::find_unfinished(std::string_view event, const std::string& name) {
  while (ids_.size() < recorder_.history().jobs.size()) {
    const JobId id{ids_.size() + 1};
    ensure(ids_.emplace(recorder_.job(id).name, id).second, "a scenario's job names differ");
  }
  const auto found = ids_.find(name);
  if (found != ids_.end() && control_.view().is_unfinished(found->second)) return found->second;
  if (event.empty()) return std::nullopt;
  recorder_.warn(compose("{} of {}", event, quote(name)),
                 found == ids_.end()
                     ? "ignored, since the job has not been submitted, or was rejected"
                     : "ignored, since the job has finished");
  return std::nullopt;
}

}  // namespace heddle::sim
