#include "auth/origins.h"

#include "base/text.h"

namespace heddle {
namespace {

// ":8088", or nothing.
std::string port_in_host(const HttpRequest& request) {
  const auto port = parse_number<std::uint16_t>(request.host.substr(request.host.rfind(':') + 1));
  return port ? compose(":{}", *port) : "";
}

}  // namespace

Result<> check_browser_headers(const HttpRequest& request) {
  if (request.peer) return {};
  // The port is left free, for SSH tunnels.
  const std::string name = request.host.substr(0, request.host.find(':'));
  if (!request.over_tls && name != "127.0.0.1" && name != "localhost") {
    return fail({.code = ErrorCode::kForbidden,
                 .place = "Host",
                 .cause = quote(request.host) + " is not a name of this server",
                 .remedy = "use 127.0.0.1 or localhost"});
  }
  return check_origin(request);
}

Result<> check_origin(const HttpRequest& request) {
  const std::string own_origin = (request.over_tls ? "https://" : "http://") + request.host;
  if (!request.origin.empty() && request.origin != own_origin) {
    return fail({.code = ErrorCode::kForbidden,
                 .place = "Origin",
                 .cause = "pages from " + quote(request.origin) + " may not call this API",
                 .remedy = "call it from a script"});
  }
  return {};
}

bool is_at_applications_origin(const HttpRequest& request) {
  return !request.over_tls && request.host.substr(0, request.host.find(':')) == "localhost";
}

std::string applications_origin(const HttpRequest& request) {
  return "http://localhost" + port_in_host(request);
}

std::string dashboard_origin(const HttpRequest& request) {
  return request.over_tls ? "https://" + request.host : "http://127.0.0.1" + port_in_host(request);
}

std::string loopback_url_for(const HttpRequest& request, const std::string& own_url) {
  return request.over_tls || port_in_host(request).empty() ? own_url : dashboard_origin(request);
}

}  // namespace heddle
