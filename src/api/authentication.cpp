#include "api/authentication.h"

#include "model/text.h"
#include "os/identity.h"

namespace heddle {

Result<> check_browser_headers(const HttpRequest& request) {
  if (request.peer) return {};
  // The port is left free, for SSH tunnels.
  const std::string name = request.host.substr(0, request.host.find(':'));
  if (name != "127.0.0.1" && name != "localhost") {
    return fail({.code = ErrorCode::kForbidden,
                 .place = "Host",
                 .cause = quote(request.host) + " is not a name of this server",
                 .remedy = "use 127.0.0.1 or localhost"});
  }
  if (!request.origin.empty() && request.origin != "http://" + request.host) {
    return fail({.code = ErrorCode::kForbidden,
                 .place = "Origin",
                 .cause = "pages from " + quote(request.origin) + " may not call this API",
                 .remedy = "call it from a script"});
  }
  return {};
}

Result<User> identify_caller(const HttpRequest& request, const TokenGrant& grant) {
  if (request.peer) return *request.peer;
  if (same_secret(request.authorization, "Bearer " + grant.token)) return grant.user;
  return fail({.code = ErrorCode::kUnauthenticated,
               .place = "Authorization",
               .cause = "the token is missing or wrong",
               .remedy = "send 'Bearer' and the content of the file 'token' in the state folder, "
                         "or use the local socket"});
}

}  // namespace heddle
