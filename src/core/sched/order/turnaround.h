#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/model/job.h"

namespace heddle {

// The order of a `turnaround` leaf: the shortest predicted run first, divided by an urgency that
// grows with the wait. This is "highest response ratio next", with a guard against long waits.
class Turnaround {
 public:
  struct Rank {
    double key = 0;             // Lower goes first, among jobs of one priority.
    std::optional<Time> until;  // The first round from then on asks again.
  };

  // `run` is how long a task of the finished job ran. The owner's waiting jobs take up the
  // lesson at their next step.
  void learn(const Job& job, Duration run);
  [[nodiscard]] Rank rank(const Job& job, Time waiting_since, Time now) const;

 private:
  // Geometric means in which the latest job counts as much as all before it. Run times spread over
  // orders of magnitude, so one long job would swamp an arithmetic mean.
  struct Habit {
    std::optional<double> run_s;
    std::optional<double> fraction_of_limit;
    std::uint64_t last_lesson = 0;
  };

  [[nodiscard]] double predict_run_s(const Job& job) const;

  std::map<std::string, Habit> habits_;  // By user.
  std::uint64_t lessons_ = 0;
};

}  // namespace heddle
