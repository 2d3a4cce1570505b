#include "yarn/delegation/delegation_tokens.h"

#include <limits>

#include "base/text.h"
#include "codec/record.h"
#include "os/identity.h"
#include "store/secret_entries.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {

// The names are a storage format.
void describe_record(auto visit, record::Of<DelegationTokens::Record> auto& token) {
  VISIT_MEMBERS(token, identifier, password, user, proxy, renewer, expires, max_date);
}

namespace {

constexpr const char* kLastSequenceEntry = "yarn/last_delegation_token";
constexpr std::size_t kDelegationPasswordBytes = 20;  // As long as Hadoop's.
constexpr std::size_t kLongestRenewerName = 256;
constexpr std::size_t kMostSweptTokens = 1000;

std::string delegation_entries() { return compose("{}delegation/", kSecretEntries); }
std::string delegation_entry(std::int32_t sequence) {
  return delegation_entries() + std::to_string(sequence);
}

std::int32_t sequence_of(const DelegationTokens::Record& token) {
  return parse_delegation_identifier(token.identifier).value().sequence();
}

AuditEntry delegation_audit(const char* action, const User& caller,
                            const DelegationTokens::Record& token, Time now) {
  return make_audit_entry(
      now, caller,
      {.action = action,
       .target = compose("delegation-{}", sequence_of(token)),
       .after = {{"kind", "delegation"}, {"user", token.user}, {"renewer", token.renewer}}});
}

tl::unexpected<Error> dead_delegation_token() {
  return unauthenticated(
      "the delegation token has expired, was cancelled, or is not one that this cluster issued",
      "log in with Kerberos and get another");
}

}  // namespace

Result<pb::YARNDelegationTokenIdentifierProto> parse_delegation_identifier(std::string_view bytes) {
  auto identifier = parse_message<pb::YARNDelegationTokenIdentifierProto>(bytes);
  if (identifier && identifier->has_max_date_ms() && identifier->has_sequence()) return identifier;
  return invalid("this is not a ResourceManager's delegation token",
                 compose("pass one of the kind {}", kDelegationKind));
}

Result<DelegationTokens> DelegationTokens::open(Store& store, const KerberosSettings& settings,
                                                std::size_t most_per_user) {
  DelegationTokens tokens(store, settings);
  tokens.most_per_user_ = most_per_user;
  auto last = TRY(store.entries(kLastSequenceEntry));
  tokens.last_sequence_ = parse_number<std::int32_t>(last[kLastSequenceEntry]).value_or(0);
  const auto entries = TRY(store.entries(delegation_entries()));
  for (const auto& [name, written] : entries) {
    const Record token = TRY(record::read<Record>(written));
    tokens.set(TRY(parse_delegation_identifier(token.identifier)).sequence(), token);
  }
  return tokens;
}

Result<pb::TokenProto> DelegationTokens::issue(const User& caller, const std::string& owner,
                                               const std::string& renewer, Time now) {
  if (renewer.size() > kLongestRenewerName || !is_utf8(renewer)) {
    return invalid(quote(renewer) + " cannot be a renewer", "name a user, or nobody");
  }
  const std::multiset<Time>& held = expiries_by_user_[caller.name];
  if (held.size() >= most_per_user_ && *held.begin() > now) {
    return conflict(compose("{} has {} delegation tokens, which is the limit", quote(caller.name),
                            most_per_user_),
                    "cancel those that are no longer needed, or let them expire");
  }
  TRY(store_->check_room());
  const std::int32_t sequence = (last_sequence_ % std::numeric_limits<std::int32_t>::max()) + 1;
  pb::YARNDelegationTokenIdentifierProto identifier;
  identifier.set_owner(owner);
  identifier.set_renewer(renewer);
  identifier.set_real_user(caller.proxy);
  identifier.set_issued_ms(now.time_since_epoch().count());
  identifier.set_max_date_ms((now + max_lifetime_).time_since_epoch().count());
  identifier.set_sequence(sequence);
  identifier.set_key_id(sequence);
  const Record made{.identifier = identifier.SerializeAsString(),
                    .password = from_hex(random_hex(kDelegationPasswordBytes)).value(),
                    .user = caller.name,
                    .proxy = caller.proxy,
                    .renewer = renewer,
                    .expires = now + std::min(renew_interval_, max_lifetime_),
                    .max_date = now + max_lifetime_};
  TRY(commit({.entries = {{kLastSequenceEntry, std::to_string(sequence)}},
              .audit = {delegation_audit("token.create", caller, made, now)}},
             sequence, made, now));
  last_sequence_ = sequence;

  pb::TokenProto token;
  token.set_identifier(made.identifier);
  token.set_password(made.password);
  token.set_kind(std::string(kDelegationKind));
  token.set_service("");  // Clients fill in the managers' addresses as they know them.
  return token;
}

Result<Time> DelegationTokens::renew(const std::optional<User>& caller, const pb::TokenProto& token,
                                     Time now) {
  Record renewed = TRY(check(token, now));
  if (renewed.renewer.empty()) {
    return forbidden("the delegation token has no renewer", "get one that names a renewer");
  }
  if (caller && caller->name != renewed.renewer) {
    return forbidden(compose("{} may not renew a delegation token whose renewer is {}",
                             quote(caller->name), quote(renewed.renewer)),
                     "log in as its renewer");
  }
  renewed.expires = std::min(renewed.max_date, now + renew_interval_);
  TRY(commit({}, sequence_of(renewed), renewed, now));
  return renewed.expires;
}

Result<> DelegationTokens::cancel(const std::optional<User>& caller, const pb::TokenProto& token,
                                  Time now) {
  const Record found = TRY(check(token, now));
  Batch batch;
  if (caller) {
    if (caller->name != found.user && (found.renewer.empty() || caller->name != found.renewer)) {
      return forbidden(compose("{} may not cancel a delegation token of {}", quote(caller->name),
                               quote(found.user)),
                       "log in as its owner or its renewer");
    }
    batch.audit = {delegation_audit("token.revoke", *caller, found, now)};
  }
  return commit(std::move(batch), sequence_of(found), std::nullopt, now);
}

Result<DelegationTokens::Record> DelegationTokens::find(std::string_view identifier,
                                                        Time now) const {
  const auto parsed = parse_delegation_identifier(identifier);
  const auto found = parsed ? records_.find(parsed->sequence()) : records_.end();
  if (found == records_.end() || found->second.identifier != identifier ||
      found->second.expires <= now) {
    return dead_delegation_token();
  }
  return found->second;
}

Result<DelegationTokens::Record> DelegationTokens::check(const pb::TokenProto& token,
                                                         Time now) const {
  Record found = TRY(find(token.identifier(), now));
  if (!same_secret(token.password(), found.password)) return dead_delegation_token();
  return found;
}

Result<> DelegationTokens::commit(Batch batch, std::int32_t sequence,
                                  const std::optional<Record>& token, Time now) {
  std::vector<std::int32_t> expired;
  for (const auto& [expires, number] : by_expiry_) {
    if (expires > now || expired.size() == kMostSweptTokens) break;
    expired.push_back(number);
    batch.entries[delegation_entry(number)] = std::nullopt;
  }
  batch.entries[delegation_entry(sequence)] =
      token ? std::optional(record::write(*token)) : std::nullopt;
  TRY(store_->commit(batch));
  for (const std::int32_t number : expired) set(number, std::nullopt);
  set(sequence, token);
  return {};
}

void DelegationTokens::set(std::int32_t sequence, const std::optional<Record>& token) {
  if (const auto old = records_.extract(sequence); !old.empty()) {
    by_expiry_.erase({old.mapped().expires, sequence});
    expiries_by_user_[old.mapped().user].extract(old.mapped().expires);
  }
  if (!token) return;
  records_[sequence] = *token;
  by_expiry_.emplace(token->expires, sequence);
  expiries_by_user_[token->user].insert(token->expires);
}

}  // namespace heddle::yarn
