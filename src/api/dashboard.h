#pragma once

// The dashboard's files, and the origins of the loopback port. The dashboard keeps its token at
// 127.0.0.1, or at an HTTPS origin. Applications' own pages run unsandboxed at `localhost` alone.

#include <optional>
#include <string>

#include "net/http/http.h"

namespace heddle {

// Nothing unless the request is for / or /ui. It needs no token and no leader.
std::optional<HttpResponse> dashboard_response(const HttpRequest& request);

bool is_at_applications_origin(const HttpRequest& request);
// These have the port of the request's Host, which may be a tunnel's.
std::string applications_origin(const HttpRequest& request);
std::string dashboard_origin(const HttpRequest& request);
// Where the caller's browser finds the loopback port: `own_url`, unless Host knows better.
std::string loopback_url_for(const HttpRequest& request, const std::string& own_url);

}  // namespace heddle
