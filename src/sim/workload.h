#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "codec/json.h"
#include "core/lifecycle/control.h"

namespace heddle::sim {

// What one task does from a fresh start.
struct Run {
  Duration duration{};
  Time not_before;  // It goes on until then, however early it starts.
  bool fails = false;

  // `not_before` is a guess, so it never takes a task past its time limit.
  [[nodiscard]] Time end_from(Time start, std::optional<Duration> limit = {}) const {
    return std::max(start + duration, limit ? std::min(not_before, start + *limit) : not_before);
  }
};

// What a group's tasks do once started, which the scheduler is never told.
struct Behaviour {
  std::optional<Duration> duration;  // None: they never end.
  // How long they take to save their work and exit, on notice. None: they ignore a notice.
  std::optional<Duration> checkpoint;
  Time not_before;  // With `duration`, as in a Run.
  // Where tasks differ: by index, and then by how often the task has failed. The last repeats.
  std::vector<std::vector<Run>> runs;

  [[nodiscard]] std::optional<Run> run_of(std::size_t index, std::size_t failures) const {
    if (index < runs.size() && !runs[index].empty()) {
      return runs[index][std::min(failures, runs[index].size() - 1)];
    }
    if (!duration) return std::nullopt;
    return Run{.duration = *duration, .not_before = not_before};
  }
};

// What the master of a YARN application does.
struct MasterScript {
  struct Worker {
    Duration after{};  // From the master's start to its asking.
    std::size_t group = 0;
    Run run;
  };

  Run own;
  std::vector<GroupSpec> groups;
  std::vector<Worker> workers;  // In order of `after`.
};

struct Submit {
  User owner;
  JobSpec spec;
  std::vector<Behaviour> behaviours;           // By group.
  std::shared_ptr<const MasterScript> script;  // In their place, for a job with a master.
  std::string label;  // What events and reports call it, if not by its name.
};
struct Cancel {
  std::string job;
  bool may_be_over = false;  // And then it draws no warning.
};
struct SetJob {
  std::string job;
  JobChange change;
};
struct SetQueue {
  Json keys;  // As in a [[queue]] table.
};
struct SetNode {
  std::size_t node = 0;  // A position in Workload::nodes.
  bool up = false;
};
struct TakeSnapshot {};

struct Step {
  using Action = std::variant<TakeSnapshot, Submit, Cancel, SetJob, SetQueue, SetNode>;

  Time at;
  Action action;
};

// All that happens to a cluster, apart from what its scheduler decides.
struct Workload {
  std::vector<NodeSpec> nodes;
  std::optional<Time> until;
  std::map<std::string, Opening> openings;  // By queue. They beat the config's.
  std::int64_t tasks = 0;                   // Over all jobs, to measure progress by.
  std::size_t steps = 0;
  // In order of time. Each is made when it is due, so that a long trace stays small.
  std::function<Step(std::size_t)> step;
};

}  // namespace heddle::sim
