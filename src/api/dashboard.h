#pragma once

#include <optional>

#include "net/http/http.h"

namespace heddle {

// The dashboard's files. Nothing unless the request is for / or /ui. It needs no token and no
// leader.
std::optional<HttpResponse> dashboard_response(const HttpRequest& request);

}  // namespace heddle
