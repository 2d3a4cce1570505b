#pragma once

#include <functional>
#include <string>

#include "auth/keyring.h"
#include "base/error.h"
#include "net/http/http.h"
#include "os/user_directory.h"

namespace heddle {

// Over plain TCP, whoever shows `token` acts as `user`.
struct TokenGrant {
  std::string token;
  User user;
};

struct Caller {
  User user;
  std::optional<TokenRecord> token;
};

// Who asks for an application's pages.
struct Viewer {
  User user;
  // Only the kernel says that this is root, as it would of anybody behind a proxy that root runs.
  bool may_be_forwarded = false;
};

// Empty if the header has another scheme.
std::string_view bearer_token(const std::string& authorization);
bool shows_credential(const HttpRequest& request);
Result<Caller> holder_of_token(TokenRecord token, UserDirectory& users);

// Says who sent an HTTP request: the kernel's word on the local socket, and a token or a
// Kerberos ticket over TCP.
struct Authenticator {
  TokenGrant grant;
  Keyring* keyring = nullptr;      // Null under `heddle up`, which has no users' tokens.
  UserDirectory* users = nullptr;  // For users' tokens and for viewers.
  // With Kerberos: whom a request's `delegation_token` stands for. It must not block.
  std::function<Result<User>(const std::string&)> holder_of_delegation;

  [[nodiscard]] Result<Caller> identify(const HttpRequest& request, Time now) const;
  // For pages, to which a browser brings no token: the kernel's word counts over loopback too.
  [[nodiscard]] Result<Viewer> identify_viewer(const HttpRequest& request, Time now) const;
};

}  // namespace heddle
