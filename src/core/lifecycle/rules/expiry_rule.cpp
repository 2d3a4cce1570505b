#include "core/lifecycle/rules/expiry_rule.h"

#include <algorithm>

namespace heddle {

ExpiryPlan plan_expiry(const Retention& rule, const KeptJobs& kept, Time now) {
  ExpiryPlan plan;
  std::int64_t jobs = kept.jobs;
  std::int64_t attempts = kept.attempts;
  for (const KeptJobs::Entry& job : kept.oldest) {
    const bool is_too_much = jobs > rule.max_jobs || attempts > rule.max_attempts;
    const Time due = job.ended + (is_too_much ? std::min(rule.keep, rule.min_keep) : rule.keep);
    if (due > now) {
      plan.next = due;
      break;
    }
    plan.expired.push_back(job.id);
    --jobs;
    attempts -= job.attempts;
  }
  return plan;
}

}  // namespace heddle
