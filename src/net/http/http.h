#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/user.h"
#include "codec/json.h"
#include "os/event_loop.h"

namespace heddle {

// Room for a job file of 1 MiB and the submitter's environment, even when written in hexadecimal.
constexpr std::size_t kMaxRequestBytes = std::size_t{8} * 1024 * 1024;

constexpr std::string_view kRedeemPath = "/api/v1/sessions/redeem";
constexpr std::string_view kLoginPath = "/api/v1/login";

// The routes that YARN's NodeManager has for containers' logs.
inline bool is_log_path(std::string_view path) {
  return path.starts_with("/node/containerlogs/") || path.starts_with("/ws/v1/node/");
}

// Whom Kerberos vouches for.
struct TicketHolder {
  User user;  // With `doAs`, the one whom the principal acts for.
  std::string principal;
  Time expires;
};

struct HttpRequest {
  std::string method;
  std::string target;  // The path and the query, as sent.
  std::string path;
  std::map<std::string, std::string> query;
  std::string body;
  std::string host;
  std::string origin;
  std::string authorization;
  std::string content_type;
  std::string accept;
  std::string user_agent;
  std::string if_none_match;
  std::string fetch_site;  // Sec-Fetch-Site and Sec-Fetch-Dest, which only browsers send.
  std::string fetch_dest;
  std::string cookie;
  std::string delegation_token;               // Hadoop's, by which the caller logs in.
  std::string named_token;                    // One that the caller wants renewed or cancelled.
  std::optional<std::uint32_t> loopback_uid;  // Who owns the other end of TCP, where it matters.
  std::optional<User> peer;                   // Who the kernel says is calling. Nothing over TCP.
  bool over_tls = false;
  std::string peer_host;   // Over TCP: the other end's address.
  bool is_public = false;  // It came in the clear to a port for all, so no token of ours counts.
  bool under_kerberos = false;
  std::optional<TicketHolder> ticket;
};

struct HttpResponse {
  unsigned status = 200;
  std::string body;
  std::string content_type = "application/json";
  std::string location;
  bool sandboxed = false;                      // The page's scripts may not act as this site.
  std::map<std::string, std::string> headers;  // Any others. Never a user's text.
};

unsigned status_of(ErrorCode code);
HttpResponse json_response(const Json& body, unsigned status = 200);
HttpResponse error_response(const Error& error);
HttpResponse json_or_error(const Result<Json>& body, unsigned status = 200);
// For a request over TLS.
Error missing_token();
Error missing_ticket();
// What follows the scheme in an Authorization header, if that is Negotiate.
std::optional<std::string_view> negotiate_token(std::string_view authorization);

// An empty body is an empty object.
Result<Json> json_body(const HttpRequest& request);

using Respond = std::function<void(HttpResponse)>;
// Responds once, now or later. What it returns is kept until then, or until the client leaves.
using HttpHandler = std::function<Subscription(const HttpRequest&, const Respond&)>;
// A route does the same, unless it returns an error.
using Handled = Result<Subscription>;

}  // namespace heddle
