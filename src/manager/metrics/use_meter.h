#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "manager/manager.h"

namespace heddle {

struct MeasuredUse {
  double cores = 0;
  double memory_mib = 0;
};

// When the node's figures of use were read. Nothing: they are read as they are asked for.
using ReadingTimes = std::function<std::optional<Time>(const std::string& node)>;

// Turns the CPU times of attempts into cores, in sweeps that can be spread over many turns of the
// event loop. What ends between two sweeps counts too.
class UseMeter {
 public:
  struct Totals {
    MeasuredUse all;
    std::map<JobId, MeasuredUse> jobs;
  };

  void time_readings_by(ReadingTimes times) { read_at_ = std::move(times); }
  // Forgets everything. The next totals are of the time from `now` on.
  void reset(Time now);
  void note_end(const Attempt& attempt, Time now);

  void begin_sweep(const ClusterView& view);
  // Reads some more of the attempts, and returns whether that was the last of them.
  bool sweep(const Manager& manager, Time now);
  // Of the cluster, and of those jobs, since the last totals.
  Totals take_totals(Time now, const std::vector<JobId>& jobs);
  // Of the latest sweep, in order.
  [[nodiscard]] std::vector<JobId> running_jobs() const;
  // Since the last totals, by the attempts that have ended.
  [[nodiscard]] double ended_cores(Time now) const;

 private:
  struct Reading {
    AttemptId id;
    CpuTime cpu_time{};
    Time at;
    float cores = 0;
    float memory_mib = 0;
  };

  void read(const Manager& manager, Time now, Reading& reading) const;
  [[nodiscard]] double window_s(Time now) const;

  ReadingTimes read_at_;
  std::vector<Reading> readings_;  // In order of id.
  std::size_t next_ = 0;
  Time since_;
  std::map<JobId, double> ended_cpu_s_;
};

}  // namespace heddle
