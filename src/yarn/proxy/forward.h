#pragma once

#include <cstdint>

#include "net/http/http.h"

namespace heddle::yarn {

// Where a master's pages are: at a port of this machine, or behind the port of a node's agent.
struct PageRoute {
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;
  std::string pass;  // For an agent.
  Error refusal;     // What it means if the agent refuses the pass.
};

// Sends the request's method, target, host, content type and body, and so none of the viewer's
// credentials. Responds with the answer, unless the subscription is dropped.
[[nodiscard]] Subscription forward_http(EventLoop& loop, PageRoute route,
                                        const HttpRequest& request, Respond respond);

}  // namespace heddle::yarn
