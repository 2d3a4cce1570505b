#pragma once

#include <memory>

#include "net/http/http.h"

namespace heddle {

class Spnego;

// Checks tickets and cookies away from the event loop, and gives `handler` the request with its
// `ticket` set. It belongs where a connection comes in, since a ticket is for that machine. Without
// `spnego`, this is `handler` itself.
HttpHandler behind_spnego(EventLoop& loop, std::shared_ptr<const Spnego> spnego,
                          HttpHandler handler);

}  // namespace heddle
