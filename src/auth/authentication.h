#pragma once

#include <string>

#include "auth/keyring.h"
#include "base/error.h"
#include "core/model/job.h"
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

// Keeps other sites' pages out: Origin, if sent, must match Host. Without TLS, Host must be a
// loopback name. With it, any will do, since a browser checks the name against the certificate.
Result<> check_browser_headers(const HttpRequest& request);
Result<> check_origin(const HttpRequest& request);
// Empty if the header has another scheme.
std::string_view bearer_token(const std::string& authorization);
Result<Caller> holder_of_token(TokenRecord token);
// With no keyring, there are no users' tokens.
Result<Caller> identify_caller(const HttpRequest& request, const TokenGrant& grant,
                               Keyring* keyring, Time now);

}  // namespace heddle
