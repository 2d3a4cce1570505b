#pragma once

#include <memory>
#include <string>

#include "agent_link/manager_end/node_session.h"
#include "auth/keyring.h"
#include "net/grpc/rpc.h"
#include "net/http/http.h"

namespace heddle::agent_link {

// What the leader's port for agents works on. All of it must outlive the subscription.
struct Leader {
  Manager& manager;
  Sessions& sessions;
  Keyring& keyring;
  HttpHandler api;
  Duration certificate_lifetime{};
};

Result<Subscription> serve_agents(EventLoop& loop, const std::string& address, const rpc::Tls& tls,
                                  Leader leader);

// A standby turns every call away, with the leader's address as the error's place.
Result<Subscription> redirect_agents(EventLoop& loop, const std::string& address,
                                     const rpc::Tls& tls, std::function<std::string()> leader);

}  // namespace heddle::agent_link
