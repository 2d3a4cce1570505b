#include "auth/authentication.h"

#include <strings.h>

#include "base/text.h"
#include "os/identity.h"

namespace heddle {
namespace {

// Our own API makes tokens, which would outlast Hadoop's.
bool logs_in_by_delegation(const HttpRequest& request) {
  return request.under_kerberos && !request.delegation_token.empty() &&
         !request.path.starts_with("/api/");
}

}  // namespace

std::string_view bearer_token(const std::string& authorization) {
  constexpr std::string_view kScheme = "Bearer ";
  if (::strncasecmp(authorization.c_str(), kScheme.data(), kScheme.size()) != 0) return {};
  return std::string_view(authorization).substr(kScheme.size());
}

bool shows_credential(const HttpRequest& request) {
  return request.ticket || logs_in_by_delegation(request) ||
         !bearer_token(request.authorization).empty();
}

Result<Caller> holder_of_token(TokenRecord token, UserDirectory& users) {
  Result<User> user = users.find(token.user);
  if (user) return Caller{.user = *std::move(user), .token = std::move(token)};
  if (user.error().code == ErrorCode::kUnavailable) return fail(user.error());
  return unauthenticated(compose("the token is for {}, who has no account on the manager's machine",
                                 quote(token.user)),
                         "ask an administrator");
}

Result<Caller> Authenticator::identify(const HttpRequest& request, Time now) const {
  if (request.peer) return Caller{.user = *request.peer};
  if (request.ticket) return Caller{.user = request.ticket->user};
  const std::string_view token = bearer_token(request.authorization);
  if (token.empty() && logs_in_by_delegation(request) && holder_of_delegation) {
    return Caller{.user = TRY(holder_of_delegation(request.delegation_token))};
  }
  if (token.empty() && request.under_kerberos) return fail(missing_ticket());
  if (!request.over_tls && !token.empty() && same_secret(token, grant.token)) {
    return Caller{.user = grant.user};
  }
  if (keyring != nullptr && !token.empty() && (request.over_tls || token.starts_with("heddle-"))) {
    return holder_of_token(TRY(keyring->check_token(tls::TokenKind::kUser, token, now)), *users);
  }
  if (request.over_tls) return fail(missing_token());
  return fail({.code = ErrorCode::kUnauthenticated,
               .place = "Authorization",
               .cause = "the token is missing or wrong",
               .remedy = "send 'Bearer' and the content of the file 'token' in the state folder, "
                         "or use the local socket"});
}

Result<Viewer> Authenticator::identify_viewer(const HttpRequest& request, Time now) const {
  const std::optional<std::uint32_t> uid = request.loopback_uid;
  if (uid && !request.peer && !shows_credential(request)) {
    return Viewer{.user = TRY(users->find(*uid)), .may_be_forwarded = *uid == 0};
  }
  return Viewer{.user = TRY(identify(request, now)).user};
}

}  // namespace heddle
