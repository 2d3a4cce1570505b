#pragma once

// An expired job goes at once. Its attempts, which may be millions, follow in steps.

#include "core/model/retention.h"
#include "store/sqlite/sqlite.h"

namespace heddle {

// The highest id that any job has had.
Result<JobId> read_last_job(Sqlite& database);
Result<KeptJobs> read_kept_jobs(Sqlite& database, std::int64_t limit);

// These two need a transaction. A job that is not finished stays.
Result<> drop_job(Sqlite& database, JobId id);
// Returns whether any may be left.
Result<bool> drop_attempts(Sqlite& database, std::int64_t most);

}  // namespace heddle
