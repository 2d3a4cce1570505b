#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "base/ids.h"
#include "base/time.h"

namespace heddle {

struct JobSample {
  Time at;
  float cores = 0;
  float memory_mib = 0;
  float asked_cores = 0;
  float asked_memory_mib = 0;
};

// The samples of a limited number of jobs, each over the job's whole life.
class JobTraces {
 public:
  static constexpr std::size_t kMostJobs = 500;
  static constexpr std::size_t kMostSamples = 256;

  // Follows the job if there is a free place, or a finished job's. Returns whether it is followed.
  bool offer(JobId id);
  // Somebody looks at the job, so it takes the place of the one that was looked at longest ago.
  void demand(JobId id, Time now);
  void finish(JobId id);
  // The job must be followed.
  void add(JobId id, const JobSample& sample);

  // Those that are followed and have not finished.
  [[nodiscard]] std::vector<JobId> live() const;
  [[nodiscard]] std::vector<JobSample> samples_of(JobId id) const;

 private:
  struct Trace {
    std::vector<JobSample> samples;
    std::size_t stride = 1;   // How many readings a sample is the mean of.
    std::size_t in_last = 0;  // How many the last has so far.
    Time looked_at;
    bool is_finished = false;
  };

  [[nodiscard]] JobId least_wanted() const;

  std::map<JobId, Trace> traces_;
};

}  // namespace heddle
