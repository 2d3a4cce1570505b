#pragma once

// The filters by which a request chooses jobs: to list, to search for or to cancel.

#include <string>
#include <vector>

#include "api/api.h"
#include "manager/history/job_index.h"
#include "net/http/query.h"

namespace heddle {

struct JobChoice {
  JobFilter filter;
  std::string node;
  std::vector<std::string> given;  // The parameters that have a value.
};

// Reads `user`, `queue`, `state`, `name`, `node` and `since`, and finishes the query.
Result<JobChoice> read_job_choice(Query& query, Time now);

struct ChosenJobs {
  std::int64_t total = 0;
  std::vector<JobRecord> page;
};

// Of those that the caller may see. The search must be ready.
Result<ChosenJobs> choose_jobs(const Api& api, const User& caller, JobChoice choice);

}  // namespace heddle
