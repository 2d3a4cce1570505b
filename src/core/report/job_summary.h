#pragma once

#include <cstdint>
#include <vector>

#include "core/model/records.h"
#include "core/report/failure_causes.h"
#include "core/report/sizing.h"

namespace heddle {

// What a job's attempts come to. Give it them in order, for as long as it wants more.
struct JobSummary {
  // Use is judged by so many, so that a job of a million tasks is shown as quickly as a small one.
  static constexpr std::int64_t kEnoughAttempts = 10'000;

  explicit JobSummary(JobRecord job);

  void add(const Attempt& attempt);
  [[nodiscard]] bool wants_more() const;

  JobRecord record;
  FailureCauses failures;
  // By group. Empty until the job ends, and for an application, whose master sizes its tasks.
  std::vector<GroupUse> use;
  std::int64_t attempts = 0;
};

}  // namespace heddle
