#include "auth/spnego.h"

#include <nlohmann/json.hpp>

#include "auth/claimed_names.h"
#include "auth/origins.h"
#include "base/base64.h"
#include "base/text.h"
#include "base/url_escape.h"
#include "codec/fields.h"
#include "net/http/query.h"
#include "net/tls/certificates.h"
#include "os/identity.h"

namespace heddle {
namespace {

constexpr std::string_view kAuthCookieStart = "hadoop.auth=";
constexpr std::string_view kSignatureMark = "&s=";
constexpr std::size_t kCookieKeyBytes = 32;

bool is_for_own_api(const HttpRequest& request) { return request.path.starts_with("/api/"); }

bool is_login(const HttpRequest& request) {
  return request.method == "POST" && request.path == kLoginPath;
}

// Over plain HTTP from afar, a browser sends no Sec-Fetch-Site.
bool is_from_browser(const HttpRequest& request) {
  return !request.fetch_site.empty() || !request.origin.empty() ||
         request.user_agent.starts_with("Mozilla/");
}

std::optional<AuthCookie> read_cookie_value(std::string_view value, std::string_view key) {
  if (value.size() > 1 && value.starts_with('"') && value.ends_with('"')) {
    value = value.substr(1, value.size() - 2);
  }
  const std::size_t mark = value.rfind(kSignatureMark);
  if (mark == std::string_view::npos ||
      !same_secret(value.substr(mark + kSignatureMark.size()),
                   tls::keyed_fingerprint(key, value.substr(0, mark)))) {
    return std::nullopt;
  }
  const std::vector<std::string_view> fields = split(value.substr(0, mark), '&');
  return AuthCookie{
      .user = percent_decode(fields.at(0).substr(2)).value_or(""),
      .principal = percent_decode(fields.at(1).substr(2)).value_or(""),
      .expires = Time(Duration(parse_number<std::int64_t>(fields.at(3).substr(2)).value_or(0)))};
}

Result<std::string> ticket_in(const HttpRequest& request) {
  std::string text;
  if (is_login(request)) {
    const Json body = TRY(json_body(request));
    Fields fields(body);
    fields.read("ticket", text, as_bytes);
    TRY(fields.finish());
  } else {
    text = trim(negotiate_token(request.authorization).value_or(""));
  }
  std::optional<std::string> ticket = from_base64(text);
  if (ticket && !ticket->empty()) return *std::move(ticket);
  return invalid("the ticket is missing, or is not in base64", "use `curl --negotiate -u :`");
}

Result<std::string> do_as_name(const HttpRequest& request) {
  // A proxy user could otherwise make itself a token of another's.
  if (is_for_own_api(request)) return "";
  for (const auto& [key, value] : request.query) {
    if (to_lower(key) == "doas") return form_decode(value);
  }
  return "";
}

}  // namespace

std::string sign_cookie(const AuthCookie& cookie, std::string_view key) {
  const std::string said =
      compose("u={}&p={}&t=kerberos&e={}", escape_for_url(cookie.user),
              escape_for_url(cookie.principal), cookie.expires.time_since_epoch().count());
  return compose(R"({}"{}{}{}")", kAuthCookieStart, said, kSignatureMark,
                 tls::keyed_fingerprint(key, said));
}

std::optional<AuthCookie> read_cookie(std::string_view header, std::string_view key, Time now) {
  // Hadoop's servers on the same host, or in the same domain, set cookies of this name too.
  constexpr int kMostTried = 8;
  int tried = 0;
  for (const std::string_view piece : split(header, ';')) {
    const std::string_view pair = trim(piece);
    if (!pair.starts_with(kAuthCookieStart) || ++tried > kMostTried) continue;
    std::optional<AuthCookie> cookie = read_cookie_value(pair.substr(kAuthCookieStart.size()), key);
    if (cookie && now < cookie->expires) return cookie;
  }
  return std::nullopt;
}

Result<> check_ambient_use(const HttpRequest& request) {
  if (!is_from_browser(request)) return {};
  TRY(check_origin(request));
  // The proxy has rules of its own, since a sandboxed page counts as another site's.
  if (request.path.starts_with("/proxy/")) return {};
  if (is_at_applications_origin(request) && !is_log_path(request.path)) {
    return forbidden("applications' pages run at localhost, so a browser's ticket is no good there",
                     "use the manager's HTTPS address");
  }
  const bool is_read = request.method == "GET" || request.method == "HEAD";
  const std::string& site = request.fetch_site;
  if (!site.empty() && site != "same-origin" && site != "none" &&
      !(is_read && request.fetch_dest == "document")) {
    return forbidden("another site's page may not use your Kerberos ticket here",
                     "open the address yourself");
  }
  if (is_read || !is_for_own_api(request) || request.path == "/api/v1/sessions") return {};
  return forbidden("in a browser, a ticket only reads this API and starts a session",
                   "sign in to the dashboard, or use the command line");
}

HttpResponse ask_for_ticket() {
  HttpResponse response = error_response(missing_ticket());
  response.headers["WWW-Authenticate"] = "Negotiate";
  return response;
}

HttpResponse refuse_ticket(const Error& error) {
  HttpResponse response = error_response(error);
  if (error.code == ErrorCode::kUnauthenticated) response.status = status_of(ErrorCode::kForbidden);
  return response;
}

HttpResponse Spnego::Admission::finish(HttpResponse response) const {
  response.headers.insert(headers.begin(), headers.end());
  if (!seal || response.status >= 400) return response;
  GssContext context = *seal;
  const Result<std::string> sealed = context.wrap(response.body, /*encrypts=*/true);
  if (!sealed) return refuse_ticket(sealed.error());
  return json_response({{"proof", negotiate_token(headers.at("WWW-Authenticate")).value_or("")},
                        {"sealed", to_base64(*sealed)}},
                       response.status);
}

std::shared_ptr<const Spnego> Spnego::open(std::shared_ptr<const Kerberos> kerberos,
                                           const YarnConfig& config) {
  if (!kerberos) return nullptr;
  auto spnego = std::make_shared<Spnego>();
  spnego->kerberos_ = std::move(kerberos);
  spnego->config_ = config;
  spnego->plain_key_ = random_hex(kCookieKeyBytes);
  spnego->tls_key_ = random_hex(kCookieKeyBytes);
  return spnego;
}

const std::string& Spnego::key_for(const HttpRequest& request) const {
  return request.over_tls ? tls_key_ : plain_key_;
}

// A cookie goes to every port of a host, so it is not enough for the API that makes tokens.
std::optional<AuthCookie> Spnego::cookie_in(const HttpRequest& request, Time now) const {
  return is_for_own_api(request) ? std::nullopt
                                 : read_cookie(request.cookie, key_for(request), now);
}

bool Spnego::is_shown_in(const HttpRequest& request, Time now) const {
  return is_login(request) || negotiate_token(request.authorization) || cookie_in(request, now);
}

Result<Spnego::Admission> Spnego::take_ticket(const HttpRequest& request, Time now) const {
  GssContext context(kerberos_->http);
  const std::string proof = TRY(context.step(TRY(ticket_in(request))));
  if (!context.is_established()) {
    return unauthenticated("the client offers something else before Kerberos",
                           "run kinit, and reach the server by the host in its HTTP/ principal");
  }
  // `heddle login` sends its ticket to a server that it cannot know yet.
  if (context.only_identifies() != is_login(request)) {
    return unauthenticated("this ticket was shown for another purpose",
                           "use `heddle login --kerberos` for a token, and Negotiate for the rest");
  }
  Admission admission{
      .holder = {.principal = context.client(), .expires = now + context.time_left()},
      .headers = {{"WWW-Authenticate", "Negotiate " + to_base64(proof)}}};
  if (is_login(request)) admission.seal = context;
  // In the clear, a browser would bring the cookie to whoever listens on another port of this host.
  if (is_for_own_api(request) || (is_from_browser(request) && !request.over_tls)) return admission;
  const AuthCookie cookie{.user = TRY(kerberos_->rules.user_of(context.client())),
                          .principal = context.client(),
                          .expires = std::min(admission.holder.expires, now + kAuthCookieLifetime)};
  admission.headers["Set-Cookie"] =
      compose("{}; Path=/; HttpOnly; SameSite=Lax{}", sign_cookie(cookie, key_for(request)),
              request.over_tls ? "; Secure" : "");
  return admission;
}

Result<User> Spnego::name_caller(const HttpRequest& request, const std::string& principal) const {
  ClaimedNames names{.user = TRY(kerberos_->rules.user_of(principal))};
  if (const std::string other = TRY(do_as_name(request)); !other.empty()) {
    names.real_user = std::exchange(names.user, TRY(kerberos_->rules.user_of(other)));
  }
  User user = TRY(identify_by_ticket(config_, {.address = request.peer_host}, names));
  user.way = Way::kApi;
  user.address.clear();
  return user;
}

Result<Spnego::Admission> Spnego::admit(const HttpRequest& request, Time now) const {
  TRY(check_ambient_use(request));
  Admission admission;
  const std::optional<AuthCookie> cookie = cookie_in(request, now);
  if (cookie && !negotiate_token(request.authorization)) {
    admission.holder = {.principal = cookie->principal, .expires = cookie->expires};
  } else {
    admission = TRY(take_ticket(request, now));
  }
  admission.holder.user = TRY(name_caller(request, admission.holder.principal));
  return admission;
}

}  // namespace heddle
