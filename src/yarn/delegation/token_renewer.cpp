#include "yarn/delegation/token_renewer.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "codec/record.h"
#include "os/log.h"
#include "store/secret_entries.h"
#include "yarn/records/credentials.h"

namespace heddle {

// The names are a storage format.
void describe_record(auto visit, record::Of<RenewalPlan::Use> auto& use) {
  VISIT_MEMBERS(use, token, cancels);
}

}  // namespace heddle

namespace heddle::yarn {
namespace {

using Verdict = ChoreResult::Kind;

constexpr std::size_t kLongestTokenToRenew = std::size_t{64} * 1024;
constexpr int kMostSubmittingPerUser = 64;
// Expiries are dates, so a step of the clock must not go unnoticed for long.
constexpr Duration kLongestRenewerSleep = std::chrono::minutes(10);
constexpr Duration kRenewerStoreRetry = std::chrono::seconds(10);

std::string renewal_entries() { return compose("{}renewal/", kSecretEntries); }

// With no secret in it.
std::string token_label(const std::string& text) {
  const pb::TokenProto token = parse_token_text(text).value_or(pb::TokenProto());
  const std::string kind = compose("the {} token", quote(token.kind()));
  return token.service().empty() ? kind : compose("{} for {}", kind, quote(token.service()));
}

Error rejection_for(const std::string& text, const ChoreResult& result) {
  return {.cause = compose("{} cannot be renewed: {}", token_label(text), result.cause),
          .remedy = result.kind == Verdict::kRefused
                        ? "get a new token, and submit again"
                        : "name the manager's principal as its renewer, or no renewer if it is not "
                          "to be renewed; an administrator can check the server and the KDC"};
}

}  // namespace

TokenRenewer::TokenRenewer(Timers& timers, Manager& manager, DelegationTokens& own, Ask ask,
                           Duration keep_time)
    : timers_(timers),
      manager_(manager),
      own_(own),
      ask_(std::move(ask)),
      plan_(keep_time),
      alarm_(timers, [this] { work(); }),
      commits_(manager.store().watch_commits(std::bind_front(&TokenRenewer::note_ends, this))) {}

Result<> TokenRenewer::restore() {
  Store& store = manager_.store();
  const auto entries = TRY(store.entries(renewal_entries()));
  for (const auto& [name, written] : entries) {
    const std::string application = name.substr(renewal_entries().size());
    plan_.add(timers_.now(), application, TRY(record::read<Renewed>(written)));
    const std::optional<JobId> id = TRY(store.find_external(application));
    std::optional<JobRecord> job;
    if (id) job = TRY(store.find_job(*id));
    if (!job) {
      plan_.withdraw(application);
    } else if (is_over(job->status.state)) {
      note_end(*id, application, job->status.ended.value_or(timers_.now()));
    }
  }
  if (!entries.empty()) alarm_.ring_within(Duration::zero());
  return {};
}

Result<> TokenRenewer::renew_submitted(const User& caller,
                                       const pb::ApplicationSubmissionContextProto& submission,
                                       Reply<Renewed> done) {
  const pb::CredentialsProto credentials =
      TRY(parse_credentials(submission.master().credentials()));
  std::set<std::string> texts;
  for (const pb::CredentialsKVProto& entry : credentials.tokens()) {
    if (credentials.tokens_size() > kMostTokensToRenew ||
        entry.token().ByteSizeLong() > kLongestTokenToRenew) {
      return too_large(compose("an application may have {} tokens, of {} bytes each",
                               kMostTokensToRenew, kLongestTokenToRenew),
                       "leave out those that it does not need");
    }
    texts.insert(token_text(entry.token()));
  }
  if (submitting_[caller.uid] >= kMostSubmittingPerUser) {
    return unavailable(compose("{} of your submissions wait for their tokens to be renewed",
                               kMostSubmittingPerUser),
                       "try again when they are through");
  }
  ++submitting_[caller.uid];
  renew_next(std::make_shared<Submitted>(Submitted{.uid = caller.uid,
                                                   .cancels = submission.cancels_tokens(),
                                                   .left = {texts.begin(), texts.end()},
                                                   .done = std::move(done)}));
  return {};
}

// Even a token that another application holds is renewed, since its owner may have cancelled it.
void TokenRenewer::renew_next(const std::shared_ptr<Submitted>& submitted) {
  if (submitted->left.empty()) {
    finish(*submitted, std::move(submitted->renewed));
    return;
  }
  const std::string text = std::move(submitted->left.back());
  submitted->left.pop_back();
  carry_out(Chore::kRenew, text, [this, submitted, text](const ChoreResult& result) {
    if (result.kind == Verdict::kDone) {
      submitted->renewed.push_back(
          {.token = text, .cancels = submitted->cancels, .expires = result.expires});
    } else if (result.kind != Verdict::kSkipped) {
      finish(*submitted, fail(rejection_for(text, result)));
      return;
    }
    renew_next(submitted);
  });
}

void TokenRenewer::finish(const Submitted& submitted, Result<Renewed> result) {
  if (--submitting_[submitted.uid] == 0) submitting_.erase(submitted.uid);
  submitted.done(std::move(result));
}

Result<> TokenRenewer::keep(const std::string& application, Renewed tokens) {
  if (tokens.empty()) return {};
  for (RenewalPlan::Use& use : tokens) {
    if (plan_.is_being_cancelled(use.token)) {
      return fail(rejection_for(use.token, {.kind = Verdict::kRefused,
                                            .cause = "its last application has ended, and it is "
                                                     "being cancelled"}));
    }
    use.cancels = plan_.will_cancel(use.token, use.cancels);
  }
  TRY(manager_.store().commit(
      {.entries = {{renewal_entries() + application, record::write(tokens)}}}));
  plan_.add(timers_.now(), application, tokens);
  alarm_.ring_within(Duration::zero());
  return {};
}

void TokenRenewer::withdraw(const std::string& application) {
  plan_.withdraw(application);
  alarm_.ring_within(Duration::zero());
}

void TokenRenewer::carry_out(Chore chore, const std::string& text, ChoreDone done) {
  const pb::TokenProto token = parse_token_text(text).value_or(pb::TokenProto());
  if (token.kind() == kDelegationKind) {
    done(carry_out_own(chore, token));
  } else {
    ask_(chore, text, std::move(done));
  }
}

ChoreResult TokenRenewer::carry_out_own(Chore chore, const pb::TokenProto& token) {
  const auto identifier = parse_delegation_identifier(token.identifier());
  if (identifier && identifier->renewer().empty()) return {.kind = Verdict::kSkipped};
  const auto make = [&]() -> Result<Time> {
    if (chore == Chore::kRenew) return own_.renew(std::nullopt, token, timers_.now());
    TRY(own_.cancel(std::nullopt, token, timers_.now()));
    return Time();
  };
  const Result<Time> made = make();
  if (made) return {.kind = Verdict::kDone, .expires = *made};
  return {.kind = made.error().code == ErrorCode::kUnauthenticated ? Verdict::kRefused
                                                                   : Verdict::kFailed,
          .cause = made.error().cause};
}

// The commit that ends an application also rewrites its job, without the secrets.
void TokenRenewer::note_ends(const Batch& committed) {
  for (const auto& [id, status] : committed.statuses) {
    if (!status.master || !is_over(status.state)) continue;
    const auto job = committed.changed_jobs.find(id);
    if (job == committed.changed_jobs.end() || !job->second->spec.master) continue;
    note_end(id, job->second->spec.master->external_id, timers_.now());
  }
}

void TokenRenewer::note_end(JobId job, const std::string& application, Time ended) {
  if (!plan_.has(application)) return;
  plan_.observe_end(timers_.now(), application, ended);
  ended_[job] = {.application = application, .at = ended};
  alarm_.ring_within(Duration::zero());
}

void TokenRenewer::wait_for_unsent_logs(Time now) {
  std::erase_if(ended_, [&](const auto& entry) { return !plan_.has(entry.second.application); });
  for (const auto& [name, link] : manager_.links().all()) {
    for (const JobId job : link->unsent_logs()) {
      const auto found = ended_.find(job);
      if (found != ended_.end()) {
        plan_.observe_end(now, found->second.application, found->second.at);
      }
    }
  }
}

void TokenRenewer::work() {
  if (!manager_.store().is_held()) {
    alarm_.ring_within(kRenewerStoreRetry);
    return;
  }
  const Time now = timers_.now();
  if (plan_.is_about_to_let_go(now)) wait_for_unsent_logs(now);
  for (const RenewalPlan::Due& due : plan_.take_due(now)) {
    carry_out(due.chore, due.token, std::bind_front(&TokenRenewer::report, this, due));
  }
  drop_finished();
  if (const std::optional<Time> next = plan_.next_due()) {
    alarm_.ring_within(std::clamp(*next - timers_.now(), Duration::zero(), kLongestRenewerSleep));
  }
}

void TokenRenewer::drop_finished() {
  Batch batch;
  for (const std::string& application : plan_.finished()) {
    batch.entries[renewal_entries() + application] = std::nullopt;
  }
  if (batch.empty() || manager_.store().commit(batch)) {
    plan_.forget_finished();
  } else {
    alarm_.ring_within(kRenewerStoreRetry);
  }
}

void TokenRenewer::report(const RenewalPlan::Due& due, const ChoreResult& result) {
  using News = RenewalPlan::News;
  const std::string token = compose("{} of {}", token_label(due.token), plan_.holder_of(due.token));
  const char* const verb = due.chore == Chore::kRenew ? "renewed" : "cancelled";
  switch (plan_.report(timers_.now(), due.token, result)) {
    case News::kNone: break;
    case News::kFailing:
      log_warning(compose("{} cannot be {} for now: {}", token, verb, result.cause));
      break;
    case News::kRecovered: log_info(token + " is renewed again"); break;
    case News::kLost:
    case News::kGivenUp:
      log_warning(compose("{} will not be {}: {}", token, verb, result.cause));
      break;
    case News::kAtMaxLifetime:
      log_warning(token +
                  " has reached its greatest lifetime; an application that runs longer must get "
                  "new tokens itself, as Spark does with --keytab");
      break;
  }
  alarm_.ring_within(Duration::zero());
}

}  // namespace heddle::yarn
