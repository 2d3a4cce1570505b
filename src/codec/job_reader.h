#pragma once

#include "base/error.h"
#include "codec/json.h"
#include "core/model/job.h"

namespace heddle {

// The one reader of job descriptions: job files, flags and API requests all become a JSON document
// with a job file's keys. An error's place is a key path.
Result<JobSpec> read_job(const Json& document);
// For a scenario: a group has no `command`, and may say `master = true`.
Result<JobSpec> read_simulated_job(const Json& document);

}  // namespace heddle
