#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "sim/market_clock.h"
#include "sim/masters.h"
#include "sim/recorder.h"

namespace heddle::sim {

// Why a task ends. Those that are due at one instant end in this order, so that a gang's member
// that finishes just in time is not stopped for a sibling that does not.
enum class Ending : std::uint8_t { kFinished, kFailed, kSaved, kOverLimit, kStopped, kLost };

// Stands in for every node's agent. It owns the running tasks, what each will do, and when it ends.
class Agents {
 public:
  Agents(const Time& now, Control& control, Masters& masters, MarketClock& market,
         Recorder& recorder)
      : now_(now), control_(control), masters_(masters), market_(market), recorder_(recorder) {}

  void add_job(JobId id, std::vector<Behaviour> behaviours) {
    jobs_[id] = {.behaviours = std::move(behaviours)};
  }
  void remove_job(JobId id) { jobs_.erase(id); }

  // Returns whether a task was stopped.
  bool carry_out(const std::vector<Decision>& decisions);
  // Returns whether any was due.
  bool finish_due_tasks();
  void end(AttemptId id, Ending how);
  // A node that goes down loses its tasks.
  void set_node(NodeId node, const NodeSpec& spec, bool is_up);
  // Counts the work of the tasks that still run when the run ends.
  void count_unfinished_work();

  [[nodiscard]] std::optional<Time> next_due() const;
  [[nodiscard]] std::int64_t tasks_ended() const { return tasks_ended_; }

 private:
  struct Due {
    Time at;
    Ending how = Ending::kFinished;

    auto operator<=>(const Due&) const = default;
  };

  struct Task {
    std::shared_ptr<const Job> job;
    std::uint32_t group = 0;
    std::int64_t index = 0;
    NodeId node{};
    Time started;
    std::optional<Due> due;
    std::optional<Time> warned;  // Its latest notice, or the one that it is saving its work for.
  };

  struct JobWork {
    std::vector<Behaviour> behaviours;
    std::map<std::pair<std::uint32_t, std::int64_t>, Duration> saved;  // Work, by group and index.
  };

  void start(const Start& order);
  [[nodiscard]] std::optional<Run> run_left(const Launch& launch) const;
  void set_due(AttemptId id, Task& task, Due due);
  [[nodiscard]] const Notice& notice_of(AttemptId id) const;
  void tell_notice(AttemptId id);
  void tell_new_takers();
  void give_notice(AttemptId id);
  // Returns whether Control takes it for a preemption.
  bool end_warned(AttemptId id, const Task& task, Ending how);
  // Ends the tasks that Control has resolved to stop with their gang, so that their room is free
  // in this instant's first round. Returns the work that they had done.
  double stop_siblings(JobId id);
  [[nodiscard]] double work_of(const Task& task) const;
  [[nodiscard]] Json fields_of(const Task& task) const;

  const Time& now_;
  Control& control_;
  Masters& masters_;
  MarketClock& market_;
  Recorder& recorder_;
  std::map<JobId, JobWork> jobs_;
  std::map<AttemptId, Task> tasks_;
  std::set<std::pair<Due, AttemptId>> due_;
  std::map<AttemptId, JobId> takers_;  // Of the notices that stand, as last told.
  std::int64_t tasks_ended_ = 0;
};

}  // namespace heddle::sim
