#include "auth/authentication.h"

#include <strings.h>

#include "base/text.h"
#include "os/identity.h"

namespace heddle {

std::string_view bearer_token(const std::string& authorization) {
  constexpr std::string_view kScheme = "Bearer ";
  if (::strncasecmp(authorization.c_str(), kScheme.data(), kScheme.size()) != 0) return {};
  return std::string_view(authorization).substr(kScheme.size());
}

Result<Caller> holder_of_token(TokenRecord token) {
  Result<User> user = look_up_user(token.user);
  if (user) return Caller{.user = *std::move(user), .token = std::move(token)};
  return fail({.code = ErrorCode::kUnauthenticated,
               .cause = compose("the token is for {}, who has no account on the manager's machine",
                                quote(token.user)),
               .remedy = "ask an administrator"});
}

Result<> check_browser_headers(const HttpRequest& request) {
  if (request.peer) return {};
  // The port is left free, for SSH tunnels.
  const std::string name = request.host.substr(0, request.host.find(':'));
  if (!request.over_tls && name != "127.0.0.1" && name != "localhost") {
    return fail({.code = ErrorCode::kForbidden,
                 .place = "Host",
                 .cause = quote(request.host) + " is not a name of this server",
                 .remedy = "use 127.0.0.1 or localhost"});
  }
  return check_origin(request);
}

Result<> check_origin(const HttpRequest& request) {
  const std::string own_origin = (request.over_tls ? "https://" : "http://") + request.host;
  if (!request.origin.empty() && request.origin != own_origin) {
    return fail({.code = ErrorCode::kForbidden,
                 .place = "Origin",
                 .cause = "pages from " + quote(request.origin) + " may not call this API",
                 .remedy = "call it from a script"});
  }
  return {};
}

Result<Caller> identify_caller(const HttpRequest& request, const TokenGrant& grant,
                               Keyring* keyring, Time now) {
  if (request.peer) return Caller{.user = *request.peer};
  const std::string_view token = bearer_token(request.authorization);
  if (!request.over_tls && !token.empty() && same_secret(token, grant.token)) {
    return Caller{.user = grant.user};
  }
  if (keyring != nullptr && !token.empty() && (request.over_tls || token.starts_with("heddle-"))) {
    return holder_of_token(TRY(keyring->check_token(tls::TokenKind::kUser, token, now)));
  }
  if (request.over_tls) return fail(missing_token());
  return fail({.code = ErrorCode::kUnauthenticated,
               .place = "Authorization",
               .cause = "the token is missing or wrong",
               .remedy = "send 'Bearer' and the content of the file 'token' in the state folder, "
                         "or use the local socket"});
}

}  // namespace heddle
