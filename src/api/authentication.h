#pragma once

#include <string>

#include "api/http.h"
#include "model/error.h"
#include "model/job.h"

namespace heddle {

// Over TCP, whoever shows `token` acts as `user`.
struct TokenGrant {
  std::string token;
  User user;
};

// Keeps other sites' pages out: Host must be a loopback name, and Origin, if sent, must match it.
Result<> check_browser_headers(const HttpRequest& request);
Result<User> identify_caller(const HttpRequest& request, const TokenGrant& grant);

}  // namespace heddle
