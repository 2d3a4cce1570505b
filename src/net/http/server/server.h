#pragma once

#include "net/http/http.h"
#include "net/tls/certificates.h"
#include "net/tls/channel.h"
#include "os/event_loop.h"
#include "os/fd.h"

namespace heddle {

// Which of a TCP listener's connections are public: they name no caller, and each host has limits
// of its own.
enum class Audience : std::uint8_t {
  kByAddress,  // Those that were not made to 127.0.0.1.
  kPublic,     // All.
};

// Serves HTTP/1.1 on a listening Unix or TCP socket, until the subscription is dropped. That also
// drops what the handler returned for each open request. The handler itself must not drop it.
[[nodiscard]] Subscription serve_http(EventLoop& loop, Fd listener, HttpHandler handler,
                                      Audience audience = Audience::kByAddress);
// The same over TLS, on TCP.
Result<Subscription> serve_https(EventLoop& loop, Fd listener, const tls::Identity& identity,
                                 HttpHandler handler);
// For a caller who keeps the context, to change its identity later.
[[nodiscard]] Subscription serve_https(EventLoop& loop, Fd listener, tls::Context context,
                                       HttpHandler handler);

}  // namespace heddle
