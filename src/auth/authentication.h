#pragma once

#include <string>

#include "auth/keyring.h"
#include "base/error.h"
#include "net/http/http.h"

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

// Empty if the header has another scheme.
std::string_view bearer_token(const std::string& authorization);
Result<Caller> holder_of_token(TokenRecord token);

// Says who sent an HTTP request: the kernel's word on the local socket, and a token over TCP.
struct Authenticator {
  TokenGrant grant;
  Keyring* keyring = nullptr;  // Null under `heddle up`, which has no users' tokens.

  [[nodiscard]] Result<Caller> identify(const HttpRequest& request, Time now) const;
  // For pages, to which a browser brings no token: the kernel's word counts over loopback too.
  [[nodiscard]] Result<User> identify_viewer(const HttpRequest& request, Time now) const;
};

}  // namespace heddle
