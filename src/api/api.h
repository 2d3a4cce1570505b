#pragma once

#include <functional>
#include <string>

#include "agent/agent.h"
#include "api/authentication.h"
#include "api/http.h"
#include "manager/manager.h"

namespace heddle {

struct Reloaded {
  std::string path;
  Warnings warnings;
};

// What the routes of /api/v1 work on.
struct Api {
  EventLoop& loop;
  Manager& manager;
  Agent& agent;
  TokenGrant grant;
  std::string folder;
  std::string socket_path;
  std::string http_url;
  std::string yarn_address;
  std::int64_t yarn_max_attempts = 0;
  Time started;
  std::function<Result<Reloaded>()> reload;
};

Subscription handle_request(const Api& api, const HttpRequest& request, const Respond& respond);

}  // namespace heddle
