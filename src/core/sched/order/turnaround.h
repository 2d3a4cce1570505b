#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/model/job.h"

namespace heddle {

// The order of a `turnaround` leaf: by arrival, with a handicap that grows with the job's predicted
// area, which is its run time times its width. So small jobs pass large ones, but a handicap has a
// bound, and nobody who comes later than that can pass a waiting job.
class Turnaround {
 public:
  // What a job waits for, as dominant shares of the cluster.
  struct Width {
    double in_all = 0;
    double at_once = 0;  // Its largest task, or its whole gang.
  };

  struct Rank {
    double key = 0;             // Lower goes first, among jobs of one priority.
    std::optional<Time> until;  // The first round from then on asks again.
  };

  // Of a job that has finished. Waiting jobs take up the lesson when they are next ranked.
  void learn(const Job& job, Time started, Time ended);
  [[nodiscard]] Rank rank(const Job& job, Width width, Time waiting_since, Time now) const;

 private:
  // Geometric means that favour the latest jobs. Run times spread over orders of magnitude, so one
  // long job would swamp an arithmetic mean.
  struct Habit {
    std::optional<double> run_s;
    std::optional<double> fraction_of_limit;
    std::uint64_t last_lesson = 0;

    void learn(const Job& job, Duration run, std::uint64_t lesson);
    [[nodiscard]] double predict_run_s(const Job& job) const;
  };

  // Jobs that one user submits with the same time limit and size are often runs of one program.
  // Only the first group counts, since a master adds the others as it goes.
  struct Series {
    std::string user;
    std::optional<Duration> time_limit;
    std::int64_t tasks = 0;
    std::int64_t millicores = 0;

    static Series of(const Job& job);
    auto operator<=>(const Series&) const = default;
  };

  [[nodiscard]] double predict_run_s(const Job& job) const;

  std::map<std::string, Habit> by_user_;
  std::map<Series, Habit> by_series_;
  std::uint64_t lessons_ = 0;
  Duration longest_wait_{};
};

}  // namespace heddle
