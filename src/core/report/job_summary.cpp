#include "core/report/job_summary.h"

#include <utility>

namespace heddle {

JobSummary::JobSummary(JobRecord job) : record(std::move(job)) {
  if (is_over(record.status.state) && !record.job->spec.master) {
    use.resize(record.job->spec.groups.size());
  }
}

void JobSummary::add(const Attempt& attempt) {
  // An application may have gained groups since the record was read.
  if (attempt.id.serial > record.status.attempts ||
      attempt.sized_as() >= record.job->spec.groups.size()) {
    return;
  }
  ++attempts;
  failures.add(*record.job, attempt);
  if (!use.empty()) use.at(attempt.group).add(attempt);
}

bool JobSummary::wants_more() const {
  return failures.count() < record.status.total().failed ||
         (!use.empty() && attempts < kEnoughAttempts);
}

}  // namespace heddle
