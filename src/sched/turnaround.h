#pragma once

#include <optional>

#include "model/job.h"

namespace heddle {

// The order of a `turnaround` leaf.
class Turnaround {
 public:
  struct Rank {
    double key = 0;             // Lower goes first, among jobs of one priority.
    std::optional<Time> until;  // The first round from then on asks again.
  };

  // `run` is how long a task of the finished job ran. Returns whether the owner's waiting jobs are
  // to be ranked again.
  bool learn(const Job& job, Duration run);
  [[nodiscard]] Rank rank(const Job& job, Time waiting_since, Time now) const;
};

}  // namespace heddle
