#include "manager/history/expiry.h"

#include <algorithm>

#include "core/lifecycle/rules/expiry_rule.h"
#include "os/log.h"

namespace heddle {
namespace {

constexpr std::int64_t kJobsPerStep = 100;
constexpr std::int64_t kUsersPerStep = 16;
constexpr std::int64_t kAttemptsPerStep = 2000;
constexpr Duration kBetweenSteps(10);
// Jobs that fall due one after another go together, up to this much late.
constexpr Duration kMostLateness = std::chrono::minutes(1);

Duration lateness_for(const Retention& rule) {
  return std::min({kMostLateness, rule.keep, rule.min_keep});
}

}  // namespace

Expiry::Expiry(Timers& timers, Store& store, const Retention& rule,
               std::function<void(std::vector<JobId>)> on_expired)
    : timers_(timers),
      store_(store),
      on_expired_(std::move(on_expired)),
      commits_(store.watch_commits(std::bind_front(&Expiry::follow, this))) {
  set_rule(rule);
}

void Expiry::set_rule(const Retention& rule) {
  rule_ = rule;
  store_.limit_accounting(rule);
  alarm_.ring_within(Duration::zero());
}

void Expiry::follow(const Batch& batch) {
  const auto is_end = [](const auto& entry) { return is_over(entry.second.state); };
  if (std::ranges::any_of(batch.statuses, is_end)) alarm_.ring_within(lateness_for(rule_));
}

void Expiry::look() {
  if (!store_.is_held()) return;
  const Result<std::optional<Duration>> delay = step();
  if (!delay) {
    log_warning("old jobs cannot be dropped for now: " + describe(delay.error()));
    alarm_.ring_within(kMostLateness);
  } else if (*delay) {
    alarm_.ring_within(**delay);
  }
}

Result<std::optional<Duration>> Expiry::step() {
  if (TRY(store_.drop_expired_attempts(kAttemptsPerStep))) return kBetweenSteps;
  const Time now = timers_.now();
  const KeptJobs kept = TRY(store_.kept_jobs(kJobsPerStep));
  std::vector<KeptJobs> users;
  if (is_too_much(rule_, kept)) users = TRY(store_.heaviest_users(kUsersPerStep, kJobsPerStep));
  const ExpiryPlan plan = plan_expiry(rule_, kept, std::move(users), now);
  if (!plan.expired.empty()) {
    on_expired_(plan.expired);
    TRY(store_.commit({.expired_jobs = plan.expired}));
    return kBetweenSteps;
  }
  if (!plan.next) return std::nullopt;
  return std::clamp(*plan.next - now, lateness_for(rule_), rule_.keep);
}

}  // namespace heddle
