#pragma once

#include <cstdint>
#include <vector>

#include "base/ids.h"
#include "base/time.h"

namespace heddle {

// How long finished jobs, the audit log and the sums of use are kept.
struct Retention {
  Duration keep = std::chrono::days(30);
  std::int64_t max_jobs = 100'000;
  std::int64_t max_attempts = 2'000'000;
  // Whatever the two limits say, so that whoever waits for a job can still see how it ended.
  Duration min_keep = std::chrono::minutes(10);

  Duration keep_audit = std::chrono::days(365);
  std::int64_t max_audit_entries = 500'000;
  Duration keep_usage = std::chrono::days(1830);
};

// The finished jobs in the store, or those of one user.
struct KeptJobs {
  struct Entry {
    JobId id{};
    Time ended;
    std::int64_t attempts = 0;
  };

  std::int64_t jobs = 0;
  std::int64_t attempts = 0;
  std::vector<Entry> oldest;  // Some of them, in the order in which they ended.
};

}  // namespace heddle
