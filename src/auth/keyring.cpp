#include "auth/keyring.h"

#include <algorithm>
#include <map>

#include "base/dates.h"
#include "base/units.h"
#include "codec/record.h"
#include "os/identity.h"
#include "store/secret_entries.h"

namespace heddle {

// As it is stored.
struct KeptToken {
  TokenRecord facts;
  std::string hash;  // Of the secret.
  bool revoked = false;
  std::string authority;  // The fingerprint of the one in its text. Empty in the oldest tokens.
};

void describe_record(auto visit, record::Of<KeptToken> auto& token) {
  visit("id", token.facts.id);
  visit("kind", token.facts.kind);
  visit("user", token.facts.user);
  visit("made", token.facts.made);
  visit("expires", token.facts.expires);
  visit("makers", token.facts.makers);
  VISIT_MEMBERS(token, hash, revoked, authority);
}

// Stored under a node's name.
struct NodeAdmission {
  std::string token_id;  // Of the one with which it joined.
  std::optional<Time> removed;
};

void describe_record(auto visit, record::Of<NodeAdmission> auto& admission) {
  VISIT_MEMBERS(admission, token_id, removed);
}

namespace {

constexpr const char* kAuthorityKey = "authority/key";
constexpr const char* kAuthorityCertificate = "authority/certificate";
constexpr const char* kFormerAuthorities = "authority/former";
constexpr const char* kTokenEntries = "token/";
constexpr const char* kAdmissionEntries = "admission/";

constexpr std::size_t kTokenIdBytes = 4;
constexpr std::size_t kTokenSecretBytes = 16;
constexpr std::size_t kMaxMakers = 8;
// Some dead tokens are kept, so that their holders can be told why they fail.
constexpr std::size_t kDeadTokensKept = 100;
constexpr std::size_t kTokensDroppedAtOnce = 50;

using KeptTokens = std::map<std::string, KeptToken>;

Result<std::optional<KeptToken>> load_token(Store& store, std::string_view id) {
  if (id.size() != 2 * kTokenIdBytes) return std::optional<KeptToken>();
  const auto entries = TRY(store.entries(kTokenEntries + std::string(id)));
  if (entries.empty()) return std::optional<KeptToken>();
  return std::optional(TRY(record::read<KeptToken>(entries.begin()->second)));
}

Result<KeptTokens> load_tokens(Store& store) {
  KeptTokens tokens;
  const auto entries = TRY(store.entries(kTokenEntries));
  for (const auto& [name, written] : entries) {
    const KeptToken token = TRY(record::read<KeptToken>(written));
    tokens[token.facts.id] = token;
  }
  return tokens;
}

Result<NodeAdmission> load_admission(Store& store, const std::string& node) {
  const auto entries = TRY(store.entries(kAdmissionEntries + node));
  const auto found = entries.find(kAdmissionEntries + node);
  if (found == entries.end()) return NodeAdmission();
  return record::read<NodeAdmission>(found->second);
}

Result<std::optional<std::string>> find_revoked_maker(Store& store, const TokenRecord& token) {
  for (const std::string& id : token.makers) {
    const auto maker = TRY(load_token(store, id));
    if (!maker || maker->revoked) return std::optional(id);
  }
  return std::optional<std::string>();
}

bool is_withdrawn(const KeptToken& token, const KeptTokens& all) {
  return token.revoked || std::ranges::any_of(token.facts.makers, [&](const std::string& id) {
           const auto maker = all.find(id);
           return maker == all.end() || maker->second.revoked;
         });
}

// Drops the oldest dead tokens, or refuses if too many live.
Result<> make_room_for(const TokenRecord& fresh, const KeptTokens& all, Batch& batch) {
  std::vector<std::pair<Time, std::string>> dead;
  std::size_t alike = 0;
  for (const auto& [id, token] : all) {
    if (is_withdrawn(token, all) || token.facts.has_expired(fresh.made)) {
      dead.emplace_back(token.facts.made, id);
    } else if (token.facts.user == fresh.user && token.facts.kind == fresh.kind) {
      ++alike;
    }
  }
  if (alike >= kMaxTokensPerUser || all.size() - dead.size() >= kMaxTokens) {
    return conflict(
        alike >= kMaxTokensPerUser
            ? compose("{} has {} such tokens, which is the limit", quote(fresh.user), alike)
            : compose("the cluster has {} tokens, which is the limit", kMaxTokens),
        "see `heddle token list`, and revoke some");
  }
  std::ranges::sort(dead);
  for (std::size_t i = 0; i + kDeadTokensKept < dead.size() && i < kTokensDroppedAtOnce; ++i) {
    batch.entries[kTokenEntries + dead[i].second] = std::nullopt;
  }
  return {};
}

Result<> bind_to_maker(TokenRecord& fresh, const TokenRecord& maker) {
  if (maker.makers.size() >= kMaxMakers) {
    return forbidden(compose("your token ends a chain of {}, each made with the one before",
                             maker.makers.size() + 1),
                     "make the new one on a manager's machine");
  }
  fresh.makers = maker.makers;
  fresh.makers.push_back(maker.id);
  if (maker.expires) {
    fresh.expires = std::min(*maker.expires, fresh.expires.value_or(*maker.expires));
  }
  return {};
}

AuditValues audited_facts(const TokenRecord& token) {
  AuditValues facts{{"kind", token.kind == tls::TokenKind::kJoin ? "join" : "user"},
                    {"user", token.user}};
  if (token.expires) facts["expires_at"] = format_utc(*token.expires);
  if (!token.makers.empty()) facts["made_with"] = token.makers.back();
  return facts;
}

tl::unexpected<Error> refuse_token(tls::TokenKind wanted, std::string cause) {
  return unauthenticated(std::move(cause),
                         compose("get one with `heddle {}` on a manager's machine",
                                 wanted == tls::TokenKind::kJoin ? "join-token" : "token create"));
}

}  // namespace

Keyring::Keyring(Store& store, tls::AuthorityTerms terms)
    : store_(&store), terms_(std::move(terms)) {}

Result<Keyring> Keyring::open(Store& store, Time now, tls::AuthorityTerms terms) {
  Keyring keyring(store, std::move(terms));
  auto kept = TRY(store.entries(kAuthorityEntries));
  if (kept.empty()) {
    TRY(keyring.keep({TRY(tls::make_authority(now, keyring.terms_)), {}}, {}));
    return keyring;
  }
  keyring.authority_.key = kept[kAuthorityKey];
  keyring.authority_.certificate = kept[kAuthorityCertificate];
  keyring.authority_.former = TRY(read_former_authorities(kept[kFormerAuthorities]));
  return keyring;
}

Result<> Keyring::keep(Authority authority, Batch batch) {
  batch.entries[kAuthorityKey] = authority.key;
  batch.entries[kAuthorityCertificate] = authority.certificate;
  batch.entries[kFormerAuthorities] = std::nullopt;
  if (!authority.former.empty()) {
    batch.entries[kFormerAuthorities] = write_former_authorities(authority.former);
  }
  TRY(store_->commit(batch));
  authority_ = std::move(authority);
  return {};
}

void Keyring::add_host(const std::string& host) {
  if (std::ranges::count(terms_.hosts, host) == 0) terms_.hosts.push_back(host);
}

Result<> Keyring::rotate_authority(Duration overlap, Time now, const User& caller) {
  Authority next = TRY(authority_.rotated(terms_, overlap, now));
  Batch batch;
  batch.audit.push_back(
      make_audit_entry(now, caller,
                       {.action = "authority.rotate",
                        .after = {{"retires_at", format_utc(next.former.back().retires)}}}));
  TRY(keep(std::move(next), std::move(batch)));
  renewed_nodes_.clear();
  return {};
}

Result<> Keyring::retire_authorities(Time until, Time now, const User& caller) {
  Authority next = authority_;
  if (std::erase_if(next.former,
                    [&](const FormerAuthority& one) { return one.retires <= until; }) == 0) {
    return {};
  }
  std::set<std::string> trusted;
  for (const std::string& one : next.certificates()) trusted.insert(TRY(tls::fingerprint(one)));
  // Or a holder could put the present authority into the text of an old token.
  Batch batch;
  KeptTokens tokens = TRY(load_tokens(*store_));
  for (auto& [id, token] : tokens) {
    if (trusted.contains(token.authority) || std::exchange(token.revoked, true)) continue;
    batch.entries[kTokenEntries + id] = record::write(token);
  }
  batch.audit.push_back(
      make_audit_entry(now, caller,
                       {.action = "authority.retire",
                        .after = {{"tokens_revoked", std::to_string(batch.entries.size())}}}));
  return keep(std::move(next), std::move(batch));
}

Result<> Keyring::admit_node(const std::string& node, std::string_view token, Time now) {
  const TokenRecord shown = TRY(check_token(tls::TokenKind::kJoin, token, now));
  NodeAdmission admission = TRY(load_admission(*store_, node));
  if (admission.removed && shown.made <= *admission.removed) {
    return refuse_token(tls::TokenKind::kJoin,
                        compose("node {} was removed after this token was made", quote(node)));
  }
  if (std::exchange(admission.token_id, shown.id) == shown.id) return {};
  Batch batch;
  batch.entries[kAdmissionEntries + node] = record::write(admission);
  return store_->commit(batch);
}

Result<> Keyring::shut_out_node(const std::string& node, Time now, const User& caller) {
  const std::string token_id = TRY(load_admission(*store_, node)).token_id;
  Batch batch;
  batch.entries[kAdmissionEntries + node] = record::write(NodeAdmission{.removed = now});
  TRY(store_->commit(batch));
  if (!TRY(find_live_token(token_id, now))) return {};
  return revoke_token(token_id, now, caller);
}

Result<std::string> Keyring::secret(std::string_view name, const std::string& first_value) {
  const std::string entry = compose("{}{}", kSecretEntries, name);
  const auto kept = TRY(store_->entries(entry));
  if (const auto found = kept.find(entry); found != kept.end()) return found->second;
  Batch batch;
  batch.entries[entry] = first_value;
  TRY(store_->commit(batch));
  return first_value;
}

Result<std::string> Keyring::make_token(tls::TokenKind kind, const std::string& user, Time now,
                                        std::optional<Duration> lifetime,
                                        const std::optional<TokenRecord>& maker,
                                        const User& caller) {
  const KeptTokens all = TRY(load_tokens(*store_));
  KeptToken token{.facts = {.kind = kind, .user = user, .made = now}};
  TokenRecord& facts = token.facts;
  while (facts.id.empty() || all.contains(facts.id)) facts.id = random_hex(kTokenIdBytes);
  if (lifetime) facts.expires = now + *lifetime;
  if (maker) TRY(bind_to_maker(facts, *maker));

  const std::string noise = from_hex(random_hex(kTokenSecretBytes)).value();
  token.hash = TRY(tls::fingerprint(noise));
  token.authority = TRY(tls::fingerprint(authority_.certificate));
  std::string text = TRY(tls::write_token(
      {.kind = kind, .id = facts.id, .secret = noise, .authority = authority_.certificate}));
  Batch batch;
  TRY(make_room_for(facts, all, batch));
  batch.entries[kTokenEntries + facts.id] = record::write(token);
  batch.audit.push_back(make_audit_entry(
      now, caller, {.action = "token.create", .target = facts.id, .after = audited_facts(facts)}));
  TRY(store_->commit(batch));
  return text;
}

Result<TokenRecord> Keyring::check_token(tls::TokenKind kind, std::string_view text, Time now) {
  const auto shown = tls::read_token(text);
  if (!shown) return refuse_token(kind, shown.error().cause);
  if (std::ranges::count(authority_.certificates(), shown->authority) == 0) {
    return refuse_token(kind, "the token is another cluster's, or its authority has been retired");
  }
  const auto token = TRY(load_token(*store_, shown->id));
  const std::string hash = TRY(tls::fingerprint(shown->secret));
  if (!token || !same_secret(hash, token->hash)) {
    return refuse_token(kind, "the token is wrong, or ended so long ago that it is forgotten");
  }
  const TokenRecord& facts = token->facts;
  if (facts.kind != kind) {
    return refuse_token(kind, kind == tls::TokenKind::kJoin
                                  ? "this is a user's token, not a join token"
                                  : "this is a join token, not a user's token");
  }
  if (token->revoked) return refuse_token(kind, "the token was revoked");
  if (facts.has_expired(now)) {
    const auto since = std::chrono::ceil<std::chrono::seconds>(now - *facts.expires);
    return refuse_token(kind, "the token expired " + format_duration(since) + " ago");
  }
  if (const auto id = TRY(find_revoked_maker(*store_, facts))) {
    return refuse_token(kind, compose("the token was revoked with {}, from which it came", *id));
  }
  return facts;
}

Result<std::optional<TokenRecord>> Keyring::find_live_token(std::string_view id, Time now) {
  const auto token = TRY(load_token(*store_, id));
  if (!token || token->revoked || token->facts.has_expired(now) ||
      TRY(find_revoked_maker(*store_, token->facts))) {
    return std::optional<TokenRecord>();
  }
  return std::optional(token->facts);
}

Result<std::vector<TokenRecord>> Keyring::list_tokens() {
  const KeptTokens all = TRY(load_tokens(*store_));
  std::vector<TokenRecord> listed;
  for (const auto& [id, token] : all) {
    if (!is_withdrawn(token, all)) listed.push_back(token.facts);
  }
  std::ranges::stable_sort(listed, {}, &TokenRecord::made);
  return listed;
}

Result<> Keyring::revoke_token(std::string_view id, Time now, const User& caller) {
  auto token = TRY(load_token(*store_, id));
  if (!token) {
    return not_found("there is no token " + quote(id), "`heddle token list` gives the ids");
  }
  token->revoked = true;
  Batch batch;
  batch.entries[kTokenEntries + token->facts.id] = record::write(*token);
  batch.audit.push_back(make_audit_entry(now, caller,
                                         {.action = "token.revoke",
                                          .target = token->facts.id,
                                          .before = audited_facts(token->facts)}));
  return store_->commit(batch);
}

}  // namespace heddle
