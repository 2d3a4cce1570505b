#include "net/http/http.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace heddle {

unsigned status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalid: return 400;
    case ErrorCode::kUnauthenticated: return 401;
    case ErrorCode::kForbidden: return 403;
    case ErrorCode::kNotFound: return 404;
    case ErrorCode::kConflict: return 409;
    case ErrorCode::kTooLarge: return 413;
    case ErrorCode::kUnavailable: return 503;
    case ErrorCode::kNoSpace: return 507;
    case ErrorCode::kSystem: break;
  }
  return 500;
}

HttpResponse json_response(const Json& body, unsigned status) {
  return {.status = status, .body = write_json(body) + "\n"};
}

HttpResponse error_response(const Error& error) {
  return json_response({{"error", error_to_json(error)}}, status_of(error.code));
}

HttpResponse json_or_error(const Result<Json>& body, unsigned status) {
  return body ? json_response(*body, status) : error_response(body.error());
}

Result<Json> json_body(const HttpRequest& request) {
  return request.body.empty() ? Json::object() : parse_json(request.body);
}

Error missing_token() {
  return {.code = ErrorCode::kUnauthenticated,
          .place = "Authorization",
          .cause = "the token is missing",
          .remedy = "send 'Bearer' and a token from `heddle token create`"};
}

Error missing_ticket() {
  return {.code = ErrorCode::kUnauthenticated,
          .place = "Authorization",
          .cause = "the request has no Kerberos ticket, and no token",
          .remedy = "run kinit, and use `curl --negotiate -u :` or a browser that may negotiate"};
}

std::optional<std::string_view> negotiate_token(std::string_view authorization) {
  constexpr std::string_view kScheme = "negotiate ";
  if (to_lower(authorization.substr(0, kScheme.size())) != kScheme) return std::nullopt;
  return authorization.substr(kScheme.size());
}

}  // namespace heddle
