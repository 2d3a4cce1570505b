#include "sim/simulation.h"

#include <algorithm>

#include "sim/snapshot.h"
#include "sim/step_player.h"

namespace heddle::sim {
namespace {

ClusterSpec with_openings(ClusterSpec cluster, const Workload& workload) {
  if (cluster.market) cluster.market->listed = workload.openings;
  return cluster;
}

// Stands in for the manager. It owns Control and the virtual clock, and plays each instant.
class Simulator {
 public:
  Simulator(const Workload& workload, const Settings& settings, const Watchers& watchers)
      : workload_(workload),
        watchers_(watchers),
        control_(with_openings(settings.cluster(), workload), {}),
        steps_(now_, workload, settings, control_, masters_, agents_, recorder_) {}

  History run();

 private:
  [[nodiscard]] std::optional<Time> next_instant();
  void play_instant();
  // One, and another whenever workers were launched. Returns whether a task was stopped.
  bool play_rounds();
  bool carry_out(const Round& round);
  // Returns whether any did.
  bool let_masters_act();
  void close_history();
  [[nodiscard]] double progress() const;

  const Workload& workload_;
  const Watchers& watchers_;
  Time now_;
  std::optional<Time> wake_at_;
  Control control_;
  MarketClock market_{control_};
  Masters masters_{control_};
  Recorder recorder_{now_, watchers_};
  History& history_ = recorder_.history();
  Agents agents_{now_, control_, masters_, market_, recorder_};
  StepPlayer steps_;
};

History Simulator::run() {
  if (const std::optional<std::string> warning = warn_of_files(steps_.settings().cluster())) {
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
  next = std::min(next, steps_.next_step().value_or(next));
  next = std::min(next, agents_.next_due().value_or(next));
  next = std::min(next, masters_.next_turn().value_or(next));
  const MarketClock::Outlook outlook{.has_end = workload_.until || steps_.next_step(),
                                     .is_quiet = next == Time::max(),
                                     .last_activity = history_.end};
  next = std::min(next, market_.next_tick(now_, outlook).value_or(next));
  if (next == Time::max() || next > workload_.until.value_or(next)) return std::nullopt;
  return next;
}

void Simulator::play_instant() {
  agents_.finish_due_tasks();
  let_masters_act();
  int snapshots = steps_.apply_due_steps();
  const bool ticked = market_.tick_if_due(now_);
  for (bool changed = true; changed;) {
    changed = play_rounds();
    changed = agents_.finish_due_tasks() || changed;
    changed = let_masters_act() || changed;
  }
  if (ticked) market_.sample(now_);
  // Ticks that follow the last work are no part of the run.
  if (ticked && watchers_.curves &&
      (steps_.next_step() || agents_.next_due() || masters_.next_turn() || workload_.until)) {
    recorder_.curves()->set_market(now_, control_.view().market().view());
  }
  for (; watchers_.on_snapshot && snapshots > 0; --snapshots) {
    watchers_.on_snapshot(now_, "snapshot", take_snapshot(control_.view(), history_, now_));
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
  if (watchers_.audit) control_.view().audit();
  wake_at_ = round.wake_at;
  if (wake_at_ && masters_.is_only_for_silence(*wake_at_)) wake_at_.reset();
  market_.take_in(round.writes.market);
  ensure(!wake_at_ || *wake_at_ > now_, "a round asks to be woken only later");
  for (const auto& [id, job] : round.writes.changed_jobs) history_.of(id).queue = job->spec.queue;
  for (const auto& [id, status] : round.writes.statuses) {
    recorder_.note_status(id, status);
    if (!is_over(status.state)) continue;
    agents_.remove_job(id);
    masters_.remove(id);
  }
  return agents_.carry_out(round.decisions);
}

bool Simulator::let_masters_act() {
  const Masters::Turn turn = masters_.take_turn(now_);
  for (const auto& [id, error] : turn.refusals) {
    recorder_.warn("job " + quote(history_.of(id).name),
                   "its containers are left out: " + describe(error));
  }
  for (const auto& [master, fails] : turn.ending) {
    agents_.end(master, fails ? Ending::kFailed : Ending::kFinished);
  }
  return turn.has_acted;
}

void Simulator::close_history() {
  now_ = workload_.until.value_or(now_);
  for (std::uint64_t number = 1; number <= history_.jobs.size(); ++number) {
    if (history_.left_waiting.size() == History::kMostRemarks) break;
    const auto why = why_waiting(control_.view(), history_, JobId{number}, now_);
    const JobHistory& job = history_.of(JobId{number});
    if (why) history_.left_waiting.push_back({.job = job.name, .queue = job.queue, .text = *why});
  }
  if (workload_.until) recorder_.mark_activity();
  agents_.count_unfinished_work();
  history_.cluster = steps_.settings().cluster();
  if (recorder_.curves()) history_.curves = recorder_.curves()->finish(history_.end);
  history_.market = market_.report(now_);
  if (market_.was_stopped()) {
    history_.warnings.emplace_back(
        "the market was stopped, since it kept tasks preempting each other with none finishing; "
        "set until under [sim]");
  }
}

double Simulator::progress() const {
  const double by_count =
      (static_cast<double>(steps_.steps_taken()) + static_cast<double>(agents_.tasks_ended())) /
      (static_cast<double>(workload_.steps) + static_cast<double>(workload_.tasks));
  const double limit_s = to_seconds(workload_.until.value_or(Time::max()).time_since_epoch());
  const double by_time = limit_s > 0 ? to_seconds(now_.time_since_epoch()) / limit_s : 1;
  return std::min(std::max(by_count, by_time), 1.0);
}

}  // namespace

History simulate(const Workload& workload, const Settings& settings, const Watchers& watchers) {
  return Simulator(workload, settings, watchers).run();
}

}  // namespace heddle::sim
