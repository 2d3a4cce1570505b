#pragma once

#include <memory>
#include <vector>

#include "client/http_client.h"
#include "client/login.h"

namespace heddle {

// A connection to the first of `managers` that `trust` accepts. Each has a
// short head start on the next, so a dead or frozen one costs little. The error is
// kUnauthenticated if a stranger answered.
Result<std::unique_ptr<HttpConnection>> dial(const std::vector<Address>& managers,
                                             const tls::Context& trust, const std::string& token,
                                             Duration limit);

}  // namespace heddle
