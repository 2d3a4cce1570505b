#pragma once

#include "api/http.h"
#include "os/event_loop.h"
#include "os/fd.h"

namespace heddle {

// Serves HTTP/1.1 on a listening Unix or TCP socket, until the subscription is dropped. That also
// drops what the handler returned for each open request.
[[nodiscard]] Subscription serve_http(EventLoop& loop, Fd listener, HttpHandler handler);

}  // namespace heddle
