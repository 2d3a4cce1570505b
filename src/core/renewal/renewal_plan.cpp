#include "core/renewal/renewal_plan.h"

#include <algorithm>

namespace heddle {
namespace {

constexpr Duration kShortestRenewalPause = std::chrono::seconds(1);
constexpr Duration kLongestRenewalPause = std::chrono::minutes(1);
constexpr int kMostCancelTries = 60;

// When nine tenths of the time that is left have passed.
Time renewal_time(Time now, Time expires) {
  return now + std::max((expires - now) / 10 * 9, kShortestRenewalPause);
}

Time retry_time(Time now, int failures) {
  const Duration doubled = kShortestRenewalPause * (std::int64_t{1} << std::min(failures - 1, 16));
  return now + std::min(doubled, kLongestRenewalPause);
}

}  // namespace

bool RenewalPlan::will_cancel(const std::string& token, bool is_asked_to) const {
  const auto found = tokens_.find(token);
  return found == tokens_.end() ? is_asked_to : found->second.cancels;
}

bool RenewalPlan::is_being_cancelled(const std::string& token) const {
  const auto found = under_way_.find(token);
  return found != under_way_.end() && found->second == Chore::kCancel;
}

std::string RenewalPlan::holder_of(const std::string& token) const {
  const auto found = tokens_.find(token);
  return found == tokens_.end() ? "" : *found->second.holders.begin();
}

void RenewalPlan::add(Time now, const std::string& application, const std::vector<Use>& uses) {
  withdraw(application);
  if (!uses.empty()) finished_.erase(application);
  for (const Use& use : uses) {
    Token& token = tokens_.try_emplace(use.token, Token{.cancels = use.cancels}).first->second;
    const std::string leaving = token.next == Chore::kCancel ? *token.holders.begin() : "";
    token.holders.insert(application);
    applications_[application].tokens.insert(use.token);
    if (!leaving.empty()) detach(leaving, use.token);
    token.next = Chore::kRenew;
    token.failures = 0;
    token.expires = use.expires;
    set_due(use.token, use.expires ? renewal_time(now, *use.expires) : now);
  }
}

void RenewalPlan::withdraw(const std::string& application) {
  if (!has(application)) return;
  const std::set<std::string> held = applications_.at(application).tokens;
  for (const std::string& text : held) detach(application, text);
}

void RenewalPlan::observe_end(Time now, const std::string& application, Time ended) {
  if (!has(application) || applications_.at(application).has_let_go) return;
  set_lets_go(application, std::min(now + keep_time_, ended + std::max(kLongestKeep, keep_time_)));
}

std::vector<RenewalPlan::Due> RenewalPlan::take_due(Time now) {
  while (is_about_to_let_go(now)) let_go(now, std::string(letting_go_.begin()->second));
  std::vector<Due> taken;
  while (under_way_.size() < kMostChoresAtOnce && !due_tokens_.empty() &&
         due_tokens_.begin()->first <= now) {
    const std::string text = due_tokens_.begin()->second;
    set_due(text, std::nullopt);
    under_way_[text] = tokens_.at(text).next;
    taken.push_back({.chore = tokens_.at(text).next, .token = text});
  }
  return taken;
}

std::optional<Time> RenewalPlan::next_due() const {
  std::optional<Time> next;
  if (!letting_go_.empty()) next = letting_go_.begin()->first;
  if (due_tokens_.empty() || under_way_.size() >= kMostChoresAtOnce) return next;
  return std::min(due_tokens_.begin()->first, next.value_or(Time::max()));
}

RenewalPlan::News RenewalPlan::report(Time now, const std::string& token,
                                      const ChoreResult& result) {
  const Chore done = under_way_.extract(token).mapped();
  const auto found = tokens_.find(token);
  if (found == tokens_.end()) return News::kNone;
  if (done == Chore::kCancel) return report_cancel(now, token, result);
  if (found->second.next == Chore::kRenew) return report_renewal(now, token, result);
  set_due(token, now);
  return News::kNone;
}

RenewalPlan::News RenewalPlan::report_renewal(Time now, const std::string& text,
                                              const ChoreResult& result) {
  Token& token = tokens_.at(text);
  if (result.kind == ChoreResult::Kind::kFailed) {
    set_due(text, retry_time(now, ++token.failures));
    return token.failures == 1 ? News::kFailing : News::kNone;
  }
  if (result.kind != ChoreResult::Kind::kDone) {
    token.cancels = false;
    return result.kind == ChoreResult::Kind::kRefused ? News::kLost : News::kNone;
  }
  const bool was_failing = std::exchange(token.failures, 0) > 0;
  if (std::exchange(token.expires, result.expires) == result.expires) return News::kAtMaxLifetime;
  set_due(text, renewal_time(now, result.expires));
  return was_failing ? News::kRecovered : News::kNone;
}

RenewalPlan::News RenewalPlan::report_cancel(Time now, const std::string& text,
                                             const ChoreResult& result) {
  Token& token = tokens_.at(text);
  const bool has_failed = result.kind == ChoreResult::Kind::kFailed;
  if (has_failed && ++token.failures < kMostCancelTries) {
    set_due(text, retry_time(now, token.failures));
    return token.failures == 1 ? News::kFailing : News::kNone;
  }
  detach(*token.holders.begin(), text);
  return has_failed ? News::kGivenUp : News::kNone;
}

// A token that is under way gets its time from the report.
void RenewalPlan::set_due(const std::string& text, std::optional<Time> due) {
  Token& token = tokens_.at(text);
  if (token.due) due_tokens_.erase({*token.due, text});
  token.due = under_way_.contains(text) ? std::nullopt : due;
  if (token.due) due_tokens_.emplace(*token.due, text);
  // That report may bring the same expiry as a submission's renewal did.
  if (under_way_.contains(text)) token.expires.reset();
}

void RenewalPlan::set_lets_go(const std::string& application, std::optional<Time> when) {
  std::optional<Time>& lets_go = applications_.at(application).lets_go;
  if (lets_go) letting_go_.erase({*lets_go, application});
  lets_go = when;
  if (when) letting_go_.emplace(*when, application);
}

void RenewalPlan::let_go(Time now, const std::string& application) {
  set_lets_go(application, std::nullopt);
  applications_.at(application).has_let_go = true;
  const std::set<std::string> held = applications_.at(application).tokens;
  for (const std::string& text : held) {
    Token& token = tokens_.at(text);
    if (token.holders.size() > 1 || !token.cancels) {
      detach(application, text);
      continue;
    }
    token.next = Chore::kCancel;
    token.failures = 0;
    set_due(text, now);
  }
}

// By value, since the callers' own may be among those that it erases.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
void RenewalPlan::detach(std::string application, std::string text) {
  std::set<std::string>& holders = tokens_.at(text).holders;
  holders.erase(application);
  if (holders.empty()) {
    set_due(text, std::nullopt);
    tokens_.erase(text);
  }
  std::set<std::string>& held = applications_.at(application).tokens;
  held.erase(text);
  if (!held.empty()) return;
  set_lets_go(application, std::nullopt);
  applications_.erase(application);
  finished_.insert(std::move(application));
}

}  // namespace heddle
