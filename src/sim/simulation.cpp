#include "sim/simulation.h"

#include <algorithm>
#include <map>
#include <set>

#include "model/units.h"
#include "sim/snapshot.h"

namespace heddle::sim {
namespace {

enum class Ending : std::uint8_t { kFinish, kStop, kLost };
constexpr auto names_of(Ending /*tag*/) {
  return std::to_array<std::string_view>({"finish", "stop", "lost"});
}

// Stands in for the manager and for every node's agent.
class Simulation {
 public:
  Simulation(const Workload& workload, const Settings& settings, const Watchers& watchers)
      : workload_(workload),
        watchers_(watchers),
        settings_(settings),
        control_(settings.cluster(), {}),
        is_up_(workload.nodes.size()) {}

  History run() {
    for (std::size_t node = 0; node < is_up_.size(); ++node) apply(SetNode{node, /*up=*/true});
    fetch_step();
    while (const std::optional<Time> next = next_instant()) {
      now_ = *next;
      play_instant();
      if (watchers_.on_progress) watchers_.on_progress(progress());
    }
    close_history();
    return std::move(history_);
  }

 private:
  struct Task {
    std::shared_ptr<const Job> job;
    std::uint32_t group = 0;
    std::int64_t index = 0;
    NodeId node{};
    Time started;
    std::optional<Time> due;
  };

  struct LiveJob {
    User owner;
    std::vector<Behaviour> behaviours;
  };

  void fetch_step() {
    step_.reset();
    if (steps_taken_ < workload_.steps) step_ = workload_.step(steps_taken_++);
  }

  [[nodiscard]] std::optional<Time> next_instant() const {
    Time next = wake_at_.value_or(Time::max());
    if (step_) next = std::min(next, step_->at);
    if (!due_.empty()) next = std::min(next, due_.begin()->first);
    if (next == Time::max() || next > workload_.until.value_or(next)) return std::nullopt;
    return next;
  }

  void play_instant() {
    finish_due_tasks();
    for (; step_ && step_->at == now_; fetch_step()) {
      mark_activity();
      std::visit([this](auto& action) { this->apply(std::move(action)); }, step_->action);
    }
    for (bool freed = true; freed;) {
      freed = play_round();
      freed = finish_due_tasks() || freed;
    }
    for (; snapshots_wanted_ > 0; --snapshots_wanted_) {
      watchers_.on_snapshot(now_, "snapshot", take_snapshot(control_, history_, now_));
    }
  }

  // Returns whether it stopped a task.
  bool play_round() {
    const Round round = control_.decide(now_);
    if (watchers_.audit) control_.audit();
    wake_at_ = round.wake_at;
    ensure(!wake_at_ || *wake_at_ > now_, "a round asks to be woken only later");
    for (const auto& [id, job] : round.writes.changed_jobs) history_.of(id).queue = job->spec.queue;
    for (const auto& [id, status] : round.writes.statuses) note_status(id, status);
    bool stopped = false;
    for (const Decision& decision : round.decisions) {
      if (const auto* const order = std::get_if<Start>(&decision)) start(*order);
      if (const auto* const order = std::get_if<Stop>(&decision)) {
        if (!tasks_.contains(order->attempt)) continue;
        end(order->attempt, Ending::kStop);
        stopped = true;
      }
    }
    return stopped;
  }

  void note_status(JobId id, const JobStatus& status) {
    JobHistory& job = history_.of(id);
    job.state = status.state;
    job.priority = status.priority;
    job.started = status.started;
    if (!is_over(status.state)) return;
    job.ended = now_;
    live_.erase(id);
    tell("done", [&] { return Json{{"job", job.name}, {"state", name_of(job.state)}}; });
  }

  void start(const Start& order) {
    const Launch& launch = order.launch;
    Task task{.job = launch.job,
              .group = launch.group,
              .index = launch.index,
              .node = order.node,
              .started = now_};
    if (const auto duration = live_.at(launch.job->id).behaviours.at(launch.group).duration) {
      task.due = now_ + *duration;
      due_.emplace(*task.due, launch.attempt);
    }
    ++history_.tasks_started;
    mark_activity();
    tell("start", [&] { return fields_of(task); });
    tasks_.emplace(launch.attempt, std::move(task));
  }

  bool finish_due_tasks() {
    const std::int64_t before = tasks_ended_;
    while (!due_.empty() && due_.begin()->first == now_) end(due_.begin()->second, Ending::kFinish);
    return tasks_ended_ > before;
  }

  void end(AttemptId id, Ending how) {
    const Task task = std::move(tasks_.extract(id).mapped());
    if (task.due) due_.erase({*task.due, id});
    history_.of(id.job).work.add(task.job->shape(task.group), now_ - task.started);
    ++tasks_ended_;
    mark_activity();
    tell(name_of(how), [&] { return fields_of(task); });
    if (how == Ending::kLost) {  // Control learns of it from the node's report.
      const std::int64_t millicores = task.job->spec.groups[task.group].millicores_or_default();
      history_.lost_core_s += to_cores(millicores) * to_seconds(now_ - task.started);
      return;
    }
    control_.observe_end(
        now_, task.node, id,
        how == Ending::kFinish ? Outcome{.exit_code = 0} : Outcome{.interrupted = true});
  }

  void apply(Submit submit) {
    if (history_.jobs.empty()) {
      history_.begin = now_;
      history_.offered = {};
    }
    JobHistory job{.name = submit.spec.name, .queue = submit.spec.queue, .submitted = now_};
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
    tell("submit",
         [&] { return Json{{"job", job.name}, {"queue", job.queue}, {"priority", job.priority}}; });
    for (const std::string& warning : admitted->warnings) warn("job " + quote(job.name), warning);
    live_[admitted->id] = {std::move(submit.owner), std::move(submit.behaviours)};
    history_.jobs.push_back(std::move(job));
    ensure(raw(admitted->id) == history_.jobs.size(), "job ids count from 1");
  }

  // The tasks go at once, so that their room is free in this instant's first round.
  void apply(const Cancel& cancel) {
    const std::optional<JobId> id = find_unfinished("cancel", cancel.job);
    if (!id) return;
    control_.cancel(*id, Urgency::kWithGrace);
    for (const auto& [node, attempt] : control_.running_attempts(*id)) end(attempt, Ending::kStop);
  }

  void apply(const SetJob& set) {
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

  void apply(const SetQueue& set) {
    const std::string path = set.keys.at("path");
    const std::string subject = "set_queue of " + quote(path);
    const bool is_new = !find_queue(control_.cluster(), path);
    const Result<> changed = [&]() -> Result<> {
      Settings settings = TRY(settings_.with_queue(set.keys));
      TRY(control_.reconfigure(settings.cluster()));
      settings_ = std::move(settings);
      return {};
    }();
    if (!changed) {
      warn(subject, "refused: " + describe(changed.error()));
    } else if (is_new) {
      warn(subject, "there was no such queue, so it was added");
    }
  }

  void apply(const SetNode& set) {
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
    for (const AttemptId id : lost) end(id, Ending::kLost);
    const NodeId id = control_.observe_node(now_, {.spec = spec, .accepts_tasks = set.up});
    ensure(raw(id) == set.node, "node ids count from 0");
  }

  void apply(TakeSnapshot /*step*/) {
    if (watchers_.on_snapshot) ++snapshots_wanted_;
  }

  // Only a scenario's events name jobs, so a trace never pays for the index.
  std::optional<JobId> find_unfinished(std::string_view event, const std::string& name) {
    while (ids_.size() < history_.jobs.size()) {
      const JobId id{ids_.size() + 1};
      ensure(ids_.emplace(history_.of(id).name, id).second, "a scenario's job names differ");
    }
    const auto found = ids_.find(name);
    if (found != ids_.end() && control_.is_unfinished(found->second)) return found->second;
    warn(compose("{} of {}", event, quote(name)),
         found == ids_.end() ? "ignored, since the job has not been submitted, or was rejected"
                             : "ignored, since the job has finished");
    return std::nullopt;
  }

  // A round that only finds nothing to do does not lengthen the run.
  void mark_activity() {
    history_.offered.add(capacity_, now_ - history_.end);
    history_.end = now_;
  }

  void close_history() {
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
    history_.cluster = control_.cluster();
  }

  [[nodiscard]] double progress() const {
    const double by_count =
        (static_cast<double>(steps_taken_) + static_cast<double>(tasks_ended_)) /
        (static_cast<double>(workload_.steps) + static_cast<double>(workload_.tasks));
    const double limit_s = to_seconds(workload_.until.value_or(Time::max()).time_since_epoch());
    const double by_time = limit_s > 0 ? to_seconds(now_.time_since_epoch()) / limit_s : 1;
    return std::min(std::max(by_count, by_time), 1.0);
  }

  [[nodiscard]] Json fields_of(const Task& task) const {
    return {{"job", task.job->spec.name},
            {"group", task.job->spec.groups[task.group].name},
            {"index", task.index},
            {"node", workload_.nodes[raw(task.node)].name}};
  }

  template <class MakeFields>
  void tell(std::string_view event, const MakeFields& make_fields) const {
    if (watchers_.on_event) watchers_.on_event(now_, event, make_fields());
  }

  void warn(std::string_view subject, std::string_view text) {
    history_.warnings.push_back(
        compose("at {}, {}: {}", format_duration(now_.time_since_epoch()), subject, text));
  }

  const Workload& workload_;
  const Watchers& watchers_;
  Settings settings_;
  Control control_;
  History history_;

  Time now_;
  std::optional<Time> wake_at_;
  std::optional<Step> step_;  // The next one.
  std::size_t steps_taken_ = 0;
  std::int64_t tasks_ended_ = 0;
  int snapshots_wanted_ = 0;

  std::vector<bool> is_up_;
  Resources capacity_;  // Of the nodes that are up.
  std::map<JobId, LiveJob> live_;
  std::map<std::string, JobId> ids_;
  std::map<AttemptId, Task> tasks_;
  std::set<std::pair<Time, AttemptId>> due_;
};

}  // namespace

History simulate(const Workload& workload, const Settings& settings, const Watchers& watchers) {
  return Simulation(workload, settings, watchers).run();
}

}  // namespace heddle::sim
