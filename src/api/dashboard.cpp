#include "api/dashboard.h"

#include <algorithm>

#include "api/web_files.h"
#include "auth/origins.h"
#include "base/text.h"

namespace heddle {
namespace {

constexpr std::string_view kDashboardPath = "/ui/";
constexpr const char* kDashboardPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; worker-src 'none'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'";

const char* media_type_of(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

// The names never change, so a browser may keep a file but must ask whether it is still current.
HttpResponse web_file_response(const WebFile& file, const HttpRequest& request) {
  const std::string tag = compose("\"{}\"", file.digest);
  const bool is_current = request.if_none_match.find(tag) != std::string::npos;
  return {.status = is_current ? 304U : 200U,
          .body = std::string(is_current ? "" : file.bytes),
          .content_type = media_type_of(file.name),
          .headers = {{"Cache-Control", "no-cache"},
                      {"Content-Security-Policy", kDashboardPolicy},
                      {"Cross-Origin-Opener-Policy", "same-origin"},
                      {"ETag", tag},
                      {"Referrer-Policy", "no-referrer"}}};
}

Result<HttpResponse> find_dashboard_file(const HttpRequest& request) {
  TRY(check_browser_headers(request));
  if (is_at_applications_origin(request)) {
    return HttpResponse{.status = 302,
                        .location = dashboard_origin(request).append(kDashboardPath)};
  }
  if (!request.path.starts_with(kDashboardPath)) {
    return HttpResponse{.status = 302, .location = std::string(kDashboardPath)};
  }
  const std::string_view name = std::string_view(request.path).substr(kDashboardPath.size());
  if (name == "sign-in.json") {
    return HttpResponse{.body = compose(R"({{"kerberos":{}}})", request.under_kerberos)};
  }
  const std::span<const WebFile> files = web_files();
  const auto file = std::ranges::find(files, name.empty() ? "index.html" : name, &WebFile::name);
  if (file != files.end()) return web_file_response(*file, request);
  return not_found("the dashboard has no file " + quote(name), "open /ui/, or run `heddle ui`");
}

}  // namespace

std::optional<HttpResponse> dashboard_response(const HttpRequest& request) {
  const bool is_read = request.method == "GET" || request.method == "HEAD";
  const bool is_ours =
      request.path == "/" || request.path == "/ui" || request.path.starts_with(kDashboardPath);
  if (!is_read || !is_ours || request.peer || request.is_public) return std::nullopt;
  Result<HttpResponse> found = find_dashboard_file(request);
  return found ? *std::move(found) : error_response(found.error());
}

}  // namespace heddle
