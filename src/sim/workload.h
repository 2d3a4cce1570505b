#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "codec/json.h"
#include "control/control.h"

namespace heddle::sim {

// What a group's tasks do once started, which the scheduler is never told.
struct Behaviour {
  std::optional<Duration> duration;  // None: they never end.
  // How long they take to save their work and exit, on notice. None: they ignore a notice.
  std::optional<Duration> checkpoint;
};

struct Submit {
  User owner;
  JobSpec spec;
  std::vector<Behaviour> behaviours;  // By group.
};
struct Cancel {
  std::string job;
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
  std::int64_t tasks = 0;  // Over all jobs, to measure progress by.
  std::size_t steps = 0;
  // In order of time. Each is made when it is due, so that a long trace stays small.
  std::function<Step(std::size_t)> step;
};

}  // namespace heddle::sim
