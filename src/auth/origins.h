#pragma once

// Which web page is calling. The dashboard keeps its token at 127.0.0.1, or at an HTTPS origin.
// Applications' own pages run unsandboxed at `localhost` alone.

#include <string>

#include "net/http/http.h"

namespace heddle {

// Keeps other sites' pages out: Origin, if sent, must match Host. Without TLS, Host must be a
// loopback name. With it, any will do, since a browser checks the name against the certificate.
Result<> check_browser_headers(const HttpRequest& request);
Result<> check_origin(const HttpRequest& request);

bool is_at_applications_origin(const HttpRequest& request);
// These have the port of the request's Host, which may be a tunnel's.
std::string applications_origin(const HttpRequest& request);
std::string dashboard_origin(const HttpRequest& request);
// Where the caller's browser finds the loopback port: `own_url`, unless Host knows better.
std::string loopback_url_for(const HttpRequest& request, const std::string& own_url);

}  // namespace heddle
