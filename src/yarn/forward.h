#pragma once

#include <cstdint>

#include "api/http.h"

namespace heddle::yarn {

// Sends the request's method, target, host, content type and body, and so none of the viewer's
// credentials, to a port of 127.0.0.1. Responds with the answer, unless the subscription is
// dropped.
[[nodiscard]] Subscription forward_http(EventLoop& loop, std::uint16_t port,
                                        const HttpRequest& request, Respond respond);

}  // namespace heddle::yarn
