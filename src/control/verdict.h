#pragma once

#include "model/attempt.h"
#include "model/job.h"

namespace heddle {

// Closes a running attempt: why it ended, in data and in words, and what becomes of its task.
void judge(const Job& job, bool job_cancelled, const Outcome& outcome, Attempt& attempt);

// For a failed attempt: what its job reports.
Failure failure_of(const Job& job, const Attempt& attempt);

}  // namespace heddle
