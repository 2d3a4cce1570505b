#pragma once

#include <cstdint>
#include <set>

#include "base/ids.h"

namespace heddle {

// The failures on one node since a task last succeeded there. Jobs fail by themselves too, so the
// node is blamed only if the same work, or work in general, succeeds elsewhere.
class FailureStreak {
 public:
  struct Failure {
    JobId job{};
    bool is_nodes_fault = false;  // The task could not even be started.
    bool job_succeeds = false;    // Other tasks of its job have.
    std::int64_t successes = 0;   // In the whole cluster, so far.
  };

  // Returns whether the node is to blame.
  bool add(const Failure& failure) {
    if (jobs_.empty()) successes_before_ = failure.successes;
    if (jobs_.size() < kJobs) jobs_.insert(failure.job);
    ++failures_;
    if (failure.is_nodes_fault || failure.job_succeeds) ++telling_;
    return telling_ >= kFailures || (failures_ >= kFailures && jobs_.size() >= kJobs &&
                                     failure.successes > successes_before_);
  }

 private:
  static constexpr std::int64_t kFailures = 10;
  static constexpr std::size_t kJobs = 5;

  std::set<JobId> jobs_;
  std::int64_t failures_ = 0;
  std::int64_t telling_ = 0;
  std::int64_t successes_before_ = 0;
};

}  // namespace heddle
