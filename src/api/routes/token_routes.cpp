#include <algorithm>

#include "api/routes/routes.h"
#include "auth/keyring.h"
#include "codec/fields.h"
#include "codec/json_values.h"
#include "core/lifecycle/access.h"

namespace heddle {
namespace {

constexpr Duration kJoinTokenLifetime = std::chrono::hours(24);
constexpr Duration kUserTokenLifetime = std::chrono::days(30);

struct TokenWish {
  tls::TokenKind kind = tls::TokenKind::kUser;
  std::optional<std::string> user;
  std::optional<Duration> lifetime = kUserTokenLifetime;  // Nothing: until it is revoked.
  bool names_lifetime = false;
};

bool manages_all_tokens(const Call& call) {
  return is_admin(call.api.manager.view().cluster(), call.caller);
}

Json token_view(const TokenRecord& token) {
  return {{"id", token.id},
          {"kind", token.kind == tls::TokenKind::kJoin ? "join" : "user"},
          {"user", bytes_to_json(token.user)},
          {"made_at", unix_seconds(token.made)},
          {"expires_at", or_null(token.expires, unix_seconds)},
          {"made_with", token.makers.empty() ? Json() : Json(token.makers.back())}};
}

Result<tls::TokenKind> as_token_kind(const Json& value) {
  return TRY(as_one_of(value, {"join", "user"})) == 0 ? tls::TokenKind::kJoin
                                                      : tls::TokenKind::kUser;
}

Result<std::optional<Duration>> as_token_lifetime(const Json& value) {
  if (value == "never") return std::optional<Duration>();
  return std::optional(TRY(as_duration(std::chrono::seconds(1))(value)));
}

Result<TokenWish> read_token_wish(const Json& body) {
  TokenWish wish;
  Fields fields(body);
  fields.read("kind", wish.kind, as_token_kind);
  if (wish.kind == tls::TokenKind::kJoin) {
    wish.lifetime = kJoinTokenLifetime;
  } else {
    fields.read("user", wish.user, as_name);
  }
  fields.read("ttl", wish.lifetime, as_token_lifetime);
  TRY(fields.finish());
  wish.names_lifetime = body.contains("ttl");
  return wish;
}

// Whom the token is to stand for, if the caller may have it.
Result<std::string> holder_of(const Call& call, const TokenWish& wish) {
  if (wish.kind == tls::TokenKind::kJoin) {
    TRY(check_admin(call.api.manager.view().cluster(), call.caller, "make a join token"));
    return call.caller.name;
  }
  const std::string name = wish.user.value_or(call.caller.name);
  const Result<User> holder = call.api.auth.users->find(name);
  if (!holder && holder.error().code == ErrorCode::kUnavailable) return fail(holder.error());
  if (!holder) {
    return invalid("the manager's machine has no user " + quote(name),
                   "a token stands for a user by name, so give them an account there");
  }
  if (holder->uid != call.caller.uid && !manages_all_tokens(call)) {
    return forbidden("only root and the daemon's own user may make a token for another",
                     "leave out the user, or ask an administrator");
  }
  TRY(check_served(call.api.manager.view().cluster(), *holder));
  return holder->name;
}

Result<std::vector<TokenRecord>> tokens_in_reach(const Call& call, Keyring& keyring) {
  std::vector<TokenRecord> tokens = TRY(keyring.list_tokens());
  if (!manages_all_tokens(call)) {
    std::erase_if(tokens, [&](const TokenRecord& token) { return token.user != call.caller.name; });
  }
  return tokens;
}

// A token ends no later than the ticket that led to it, so that the KDC decides who stays.
std::optional<Duration> lifetime_within_ticket(const Call& call, const TokenWish& wish) {
  if (!call.request.ticket) return wish.lifetime;
  return std::min(wish.lifetime.value_or(Duration::max()),
                  call.request.ticket->expires - call.api.loop.now());
}

Handled grant_token(Call& call, const TokenWish& wish) {
  Keyring* const keyring = TRY(keyring_for(call));
  const std::string user = TRY(holder_of(call, wish));
  const Time now = call.api.loop.now();
  const std::string text = TRY(keyring->make_token(
      wish.kind, user, now, lifetime_within_ticket(call, wish), call.token, call.caller));
  const TokenRecord made = TRY(keyring->check_token(wish.kind, text, now));

  Json view = token_view(made);
  view["token"] = text;
  view["warnings"] = Json::array();
  const Time wanted_end = wish.lifetime ? now + *wish.lifetime : Time::max();
  if (wish.names_lifetime && made.expires.value_or(Time::max()) < wanted_end) {
    view["warnings"].push_back(
        compose("the new token expires with the {} that you used, which is sooner",
                call.request.ticket ? "ticket" : "one"));
  }
  return call.answer(view, 201);
}

}  // namespace

Result<Keyring*> keyring_for(const Call& call) {
  if (call.api.auth.keyring != nullptr) return call.api.auth.keyring;
  return conflict("`heddle up` serves this machine alone, so it has no tokens or certificates",
                  "for other machines, run `heddle manager` and `heddle agent` in its place");
}

Handled get_caller(Call& call) {
  return call.answer({{"user", bytes_to_json(call.caller.name)},
                      {"uid", call.caller.uid},
                      {"admin", is_admin(call.api.manager.view().cluster(), call.caller)},
                      {"token", or_null(call.token, token_view)}});
}

Handled create_token(Call& call) {
  TRY(keyring_for(call));
  return grant_token(call, TRY(read_token_wish(TRY(json_body(call.request)))));
}

// The ticket in the body has been checked, and the answer will be sealed: see auth/spnego.h.
Handled log_in(Call& call) {
  if (call.request.ticket) return grant_token(call, {});
  return invalid("this route takes a Kerberos ticket, and no other proof",
                 "use `heddle login --kerberos`, or POST /tokens");
}

Handled list_tokens(Call& call) {
  Keyring* const keyring = TRY(keyring_for(call));
  const std::vector<TokenRecord> tokens = TRY(tokens_in_reach(call, *keyring));
  Json views = Json::array();
  for (const TokenRecord& token : tokens) {
    if (!token.has_expired(call.api.loop.now())) views.push_back(token_view(token));
  }
  return call.answer({{"tokens", views}});
}

Handled revoke_token(Call& call) {
  Keyring* const keyring = TRY(keyring_for(call));
  const Json body = TRY(parse_json(call.request.body));
  std::string id;
  Fields fields(body);
  fields.read("id", id, as_bytes);
  TRY(fields.finish());
  const std::vector<TokenRecord> tokens = TRY(tokens_in_reach(call, *keyring));
  const auto token = std::ranges::find(tokens, id, &TokenRecord::id);
  if (token == tokens.end()) {
    return not_found("there is no token " + quote(id) + " that you could revoke",
                     "`heddle token list` gives the ids");
  }
  TRY(keyring->revoke_token(id, call.api.loop.now(), call.caller));
  return call.answer(token_view(*token));
}

}  // namespace heddle
