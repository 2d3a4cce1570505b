#include "core/lifecycle/rules/expiry_rule.h"

#include <algorithm>
#include <set>
#include <utility>

namespace heddle {
namespace {

void take_off(KeptJobs& kept, JobId id) {
  const auto job = std::ranges::find(kept.oldest, id, &KeptJobs::Entry::id);
  if (job == kept.oldest.end()) return;
  --kept.jobs;
  kept.attempts -= job->attempts;
  kept.oldest.erase(job);
}

// By the limit that is passed. Of two who have as much, the one with the older job is heavier.
KeptJobs& heaviest_of(std::vector<KeptJobs>& users, bool by_jobs) {
  return *std::ranges::min_element(users, {}, [&](const KeptJobs& user) {
    return std::pair(by_jobs ? -user.jobs : -user.attempts,
                     user.oldest.empty() ? Time::max() : user.oldest.front().ended);
  });
}

}  // namespace

bool is_too_much(const Retention& rule, const KeptJobs& kept) {
  return kept.jobs > rule.max_jobs || kept.attempts > rule.max_attempts;
}

ExpiryPlan plan_expiry(const Retention& rule, const KeptJobs& kept, std::vector<KeptJobs> users,
                       Time now) {
  std::set<JobId> gone;
  ExpiryPlan plan;
  KeptJobs left{.jobs = kept.jobs, .attempts = kept.attempts};
  const auto expire = [&](KeptJobs::Entry job) {
    plan.expired.push_back(job.id);
    gone.insert(job.id);
    --left.jobs;
    left.attempts -= job.attempts;
    for (KeptJobs& user : users) take_off(user, job.id);
  };
  for (const KeptJobs::Entry& job : kept.oldest) {
    if (job.ended + rule.keep <= now) expire(job);
  }
  // A plan names no more jobs than it was shown of all users, which keeps its commit short.
  while (is_too_much(rule, left) && !users.empty() && gone.size() < kept.oldest.size()) {
    const KeptJobs& user = heaviest_of(users, /*by_jobs=*/left.attempts <= rule.max_attempts);
    if (user.oldest.empty()) break;
    // The others do not pay meanwhile for jobs that are too young to go.
    if (const Time due = user.oldest.front().ended + rule.min_keep; due > now) {
      plan.next = due;
      break;
    }
    expire(user.oldest.front());
  }
  for (const KeptJobs::Entry& job : kept.oldest) {
    if (gone.contains(job.id)) continue;
    plan.next = std::min(plan.next.value_or(Time::max()), job.ended + rule.keep);
    break;
  }
  return plan;
}

}  // namespace heddle
