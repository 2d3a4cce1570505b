// The part of Simulator that moves the clock, and plays each instant.

#include "sim/simulator.h"

#include <algorithm>

#include "base/units.h"
#include "sim/snapshot.h"

namespace heddle::sim {
namespace {

ClusterSpec with_openings(ClusterSpec cluster, const Workload& workload) {
  if (cluster.market) cluster.market->listed = workload.openings;
  return cluster;
}

}  // namespace

Simulator::Simulator(const Workload& workload, const Settings& settings, const Watchers& watchers)
    : workload_(workload),
      watchers_(watchers),
      settings_(settings),
      control_(with_openings(settings.cluster(), workload), {}),
      is_up_(workload.nodes.size()) {
  if (watchers.curves) curves_.emplace();
}

History Simulator::run() {
  for (std::size_t node = 0; node < is_up_.size(); ++node) apply(SetNode{node, /*up=*/true});
  fetch_step();
  if (const std::optional<std::string> warning = warn_of_files(settings_.cluster())) {
    history_.warnings.push_back(*warning);
  }
  while (const std::optional<Time> next = next_instant()) {
    now_ = *next;
    play_instant();
    if (watchers_.on_progress) watchers_.on_progress(progress());
  }
  close_history();
  return std::move(history_);
}

std::optional<Time> Simulator::next_instant() {
  Time next = wake_at_.value_or(Time::max());
  if (step_) next = std::min(next, step_->at);
  if (!due_.empty()) next = std::min(next, due_.begin()->first.at);
  next = std::min(next, masters_.next_turn().value_or(next));
  const MarketClock::Outlook outlook{.has_end = workload_.until || step_,
                                     .is_quiet = next == Time::max(),
                                     .last_activity = history_.end};
  next = std::min(next, market_.next_tick(now_, outlook).value_or(next));
  if (next == Time::max() || next > workload_.until.value_or(next)) return std::nullopt;
  return next;
}

void Simulator::play_instant() {
  finish_due_tasks();
  let_masters_act();
  for (; step_ && step_->at == now_; fetch_step()) {
    mark_activity();
    std::visit([this](auto& action) { this->apply(std::move(action)); }, step_->action);
  }
  const bool ticked = market_.tick_if_due(now_);
  for (bool changed = true; changed;) {
    changed = play_rounds();
    changed = finish_due_tasks() || changed;
    changed = let_masters_act() || changed;
  }
  if (ticked) market_.sample(now_);
  // Ticks that follow the last work are no part of the run.
  if (ticked && curves_ && (step_ || !due_.empty() || masters_.next_turn() || workload_.until)) {
    curves_->set_market(now_, control_.market().view());
  }
  for (; snapshots_wanted_ > 0; --snapshots_wanted_) {
    watchers_.on_snapshot(now_, "snapshot", take_snapshot(control_, history_, now_));
  }
}

bool Simulator::play_rounds() {
  for (bool stopped = false;;) {
    const Round round = control_.decide(now_);
    stopped = carry_out(round) || stopped;
    if (!masters_.launch_granted(round.writes.attempts)) return stopped;
  }
}

bool Simulator::carry_out(const Round& round) {
  if (watchers_.audit) control_.audit();
  wake_at_ = round.wake_at;
  if (wake_at_ && masters_.is_only_for_silence(*wake_at_)) wake_at_.reset();
  market_.take_in(round.writes.market);
  ensure(!wake_at_ || *wake_at_ > now_, "a round asks to be woken only later");
  for (const auto& [id, job] : round.writes.changed_jobs) history_.of(id).queue = job->spec.queue;
  for (const auto& [id, status] : round.writes.statuses) note_status(id, status);
  bool stopped = false;
  for (const Decision& decision : round.decisions) {
    if (const auto* const order = std::get_if<Start>(&decision)) start(*order);
    if (const auto* const order = std::get_if<Warn>(&decision)) give_notice(order->attempt);
    if (const auto* const order = std::get_if<Stop>(&decision)) {
      if (!tasks_.contains(order->attempt)) continue;
      end(order->attempt, Ending::kStopped);
      stopped = true;
    }
  }
  return stopped;
}

void Simulator::note_status(JobId id, const JobStatus& status) {
  JobHistory& job = history_.of(id);
  job.state = status.state;
  job.priority = status.priority;
  job.started = status.started;
  if (curves_) {
    curves_->set_waiting(now_, id, job.queue, status.waiting_since ? status.total().left() : 0);
  }
  if (!is_over(status.state)) return;
  job.ended = now_;
  live_.erase(id);
  masters_.remove(id);
  tell("done", [&] { return Json{{"job", job.name}, {"state", name_of(job.state)}}; });
}

// A round that only finds nothing to do does not lengthen the run.
void Simulator::mark_activity() {
  history_.offered.add(capacity_, now_ - history_.end);
  history_.end = now_;
}

void Simulator::close_history() {
  now_ = workload_.until.value_or(now_);
  for (std::uint64_t number = 1; number <= history_.jobs.size(); ++number) {
    if (history_.left_waiting.size() == History::kMostRemarks) break;
    const auto why = why_waiting(control_, history_, JobId{number}, now_);
    const JobHistory& job = history_.of(JobId{number});
    if (why) history_.left_waiting.push_back({.job = job.name, .queue = job.queue, .text = *why});
  }
  if (workload_.until) mark_activity();
  for (const auto& [id, task] : tasks_) {
    history_.of(id.job).work.add(task.job->shape(task.group), history_.end - task.started);
  }
  history_.cluster = settings_.cluster();
  if (curves_) history_.curves = curves_->finish(history_.end);
  history_.market = market_.report(now_);
  if (market_.was_stopped()) {
    history_.warnings.emplace_back(
        "the market was stopped, since it kept tasks preempting each other with none finishing; "
        "set until under [sim]");
  }
}

double Simulator::progress() const {
  const double by_count =
      (static_cast<double>(steps_taken_) + static_cast<double>(tasks_ended_)) /
      (static_cast<double>(workload_.steps) + static_cast<double>(workload_.tasks));
  const double limit_s = to_seconds(workload_.until.value_or(Time::max()).time_since_epoch());
  const double by_time = limit_s > 0 ? to_seconds(now_.time_since_epoch()) / limit_s : 1;
  return std::min(std::max(by_count, by_time), 1.0);
}

void Simulator::warn(std::string_view subject, std::string_view text) {
  history_.warnings.push_back(
      compose("at {}, {}: {}", format_duration(now_.time_since_epoch()), subject, text));
}

}  // namespace heddle::sim
