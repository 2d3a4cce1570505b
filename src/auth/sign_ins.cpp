#include "auth/sign_ins.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "codec/model_records.h"
#include "os/identity.h"

namespace heddle {

// As it is stored, under KIND/UID/HASH. The secret is UID-NOISE.
struct SignIns::Kept {
  User user;
  Time made;
  Time expires;
  std::string token_id;               // Of the user's token that led to it, if one did.
  std::optional<Time> token_expires;  // Or its Kerberos ticket.
  std::string folder_token_hash;      // Of the state folder's token, if that led to it.
  bool over_tls = false;
  std::optional<std::uint32_t> browser_uid;
};

struct SignIns::Found {
  std::string entry;
  Kept kept;
};

void describe_record(auto visit, record::Of<SignIns::Kept> auto& kept) {
  visit("user", kept.user);
  visit("group_names", kept.user.group_names);
  VISIT_MEMBERS(kept, made, expires, token_id, token_expires, folder_token_hash, over_tls,
                browser_uid);
}

namespace {

constexpr std::string_view kCodeKind = "code";
constexpr std::string_view kSessionKind = "session";
constexpr std::string_view kSessionTokenStart = "heddle-session-";
constexpr std::size_t kSignInNoiseBytes = 16;

Result<std::string> sign_in_entry(std::string_view kind, std::string_view secret) {
  const auto uid = parse_number<std::uint32_t>(secret.substr(0, secret.find('-')));
  return compose("{}/{}/{}", kind, uid.value_or(0), TRY(tls::fingerprint(secret)));
}

tl::unexpected<Error> signed_out(std::string cause) {
  return unauthenticated(std::move(cause), "run `heddle ui` to sign in again");
}

// Any local user can read a code in the browser's command line, so knowing it is not enough.
Result<> check_code_bearer(const SignIns::Kept& code, const SignInBrowser& browser) {
  if (browser.over_tls) {
    if (code.over_tls) return {};
    return forbidden("this code works only on the loopback port",
                     "open the link as it was printed, or use `heddle login` first");
  }
  const std::optional<std::uint32_t> uid = browser.loopback_uid;
  if (uid && (*uid == 0 || *uid == code.user.uid || uid == code.browser_uid)) return {};
  return forbidden(uid ? compose("this code is another user's, and the browser or its tunnel "
                                 "runs as uid {}",
                                 *uid)
                       : "the kernel does not say whose browser this is",
                   "run `heddle ui` as the user who runs the browser, or its SSH tunnel");
}

AuditEntry session_entry(Time now, const char* action, User user) {
  user.way = Way::kDashboard;
  return make_audit_entry(now, user, {.action = action, .target = user.name});
}

}  // namespace

bool shows_session(const HttpRequest& request) {
  return !request.peer && is_session_token(bearer_token(request.authorization));
}

bool is_session_token(std::string_view text) { return text.starts_with(kSessionTokenStart); }

Result<SignInSecret> SignIns::make_code(const SignInWish& wish) {
  Kept code{.user = wish.caller.user, .over_tls = wish.over_tls, .browser_uid = wish.browser_uid};
  code.token_expires = wish.ticket_expires;
  if (const std::optional<TokenRecord>& token = wish.caller.token) {
    code.token_id = token->id;
    code.token_expires = token->expires;
  }
  if (wish.showed_folder_token) code.folder_token_hash = TRY(tls::fingerprint(grant_.token));
  return keep(kCodeKind, std::move(code), kSignInCodeLifetime, {});
}

Result<SignInSecret> SignIns::redeem(std::string_view code, const SignInBrowser& browser) {
  Found found = TRY(find(kCodeKind, code));
  TRY(check_code_bearer(found.kept, browser));
  TRY(caller_behind(found.kept));
  Batch batch;
  batch.entries[found.entry] = std::nullopt;
  batch.audit.push_back(session_entry(now_, "session.start", found.kept.user));
  SignInSecret session =
      TRY(keep(kSessionKind, std::move(found.kept), kSignInLifetime, std::move(batch)));
  session.text.insert(0, kSessionTokenStart);
  return session;
}

Result<Caller> SignIns::identify(std::string_view token) {
  return caller_behind(TRY(find(kSessionKind, token.substr(kSessionTokenStart.size()))).kept);
}

Result<> SignIns::end(std::string_view token) {
  const Found found = TRY(find(kSessionKind, token.substr(kSessionTokenStart.size())));
  Batch batch;
  batch.entries[found.entry] = std::nullopt;
  batch.audit.push_back(session_entry(now_, "session.end", found.kept.user));
  return store_.commit(batch);
}

Result<SignIns::Found> SignIns::find(std::string_view kind, std::string_view secret) {
  const auto entries = TRY(store_.entries(TRY(sign_in_entry(kind, secret))));
  if (entries.empty()) {
    return signed_out(kind == kCodeKind ? "the code is wrong, or has been used"
                                        : "the session has ended");
  }
  Kept kept = TRY(record::read<Kept>(entries.begin()->second));
  if (now_ >= kept.expires) return signed_out(compose("the {} has expired", kind));
  return Found{.entry = entries.begin()->first, .kept = std::move(kept)};
}

Result<Caller> SignIns::caller_behind(const Kept& kept) {
  if (!kept.folder_token_hash.empty() &&
      kept.folder_token_hash != TRY(tls::fingerprint(grant_.token))) {
    return signed_out("you signed in with a state folder's token that is no longer in use");
  }
  if (kept.token_id.empty()) return Caller{.user = kept.user};
  std::optional<TokenRecord> token;
  if (keyring_ != nullptr) token = TRY(keyring_->find_live_token(kept.token_id, now_));
  if (!token) return signed_out("the token with which you signed in has ended");
  return holder_of_token(*std::move(token), *users_);
}

Result<SignInSecret> SignIns::keep(std::string_view kind, Kept kept, Duration lifetime,
                                   Batch batch) {
  const auto others = TRY(store_.entries(compose("{}/{}/", kind, kept.user.uid)));
  std::vector<std::pair<Time, std::string>> live;
  for (const auto& [entry, written] : others) {
    const Kept other = TRY(record::read<Kept>(written));
    if (now_ < other.expires) {
      live.emplace_back(other.made, entry);
    } else {
      batch.entries[entry] = std::nullopt;
    }
  }
  std::ranges::sort(live);
  for (std::size_t oldest = 0; oldest + kMaxSignInsPerUser <= live.size(); ++oldest) {
    batch.entries[live[oldest].second] = std::nullopt;
  }

  kept.made = now_;
  kept.expires = std::min(now_ + lifetime, kept.token_expires.value_or(Time::max()));
  std::string secret = compose("{}-{}", kept.user.uid, random_hex(kSignInNoiseBytes));
  batch.entries[TRY(sign_in_entry(kind, secret))] = record::write(kept);
  TRY(store_.commit(batch));
  return SignInSecret{.text = std::move(secret), .user = kept.user.name, .expires = kept.expires};
}

}  // namespace heddle
