#pragma once

#include <optional>

#include "core/model/attempt.h"
#include "core/model/job.h"

namespace heddle {

// Whether an end for this reason is the task's own doing, and uses a retry unless it has succeeded.
inline bool is_failure(std::optional<EndReason> reason) {
  return reason == EndReason::kExited || reason == EndReason::kOutOfMemory ||
         reason == EndReason::kTimeLimit;
}

// Closes an attempt that has its outcome: why it ended, and what becomes of its task.
void judge(const Job& job, const JobStatus& status, Attempt& attempt);
// The same, but it counts only the failures within the master's failure_window.
void judge_master(const Job& job, JobStatus& status, Attempt& attempt);

// For a failed attempt: what its job reports.
Failure failure_of(const Job& job, const Attempt& attempt);

}  // namespace heddle
