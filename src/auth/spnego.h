#pragma once

// Kerberos over HTTP, as Hadoop's KerberosAuthenticationHandler has it: a caller shows a ticket
// once, and then a signed cookie.

#include <memory>
#include <optional>
#include <string>

#include "auth/kerberos/kerberos.h"
#include "net/http/http.h"

namespace heddle {

constexpr Duration kAuthCookieLifetime = std::chrono::hours(10);

// What the cookie hadoop.auth says.
struct AuthCookie {
  std::string user;  // Only for Hadoop's clients, which expect one.
  std::string principal;
  Time expires;

  bool operator==(const AuthCookie&) const = default;
};

std::string sign_cookie(const AuthCookie& cookie, std::string_view key);
// From a Cookie header. Nothing unless it has one that is genuine and has not expired.
std::optional<AuthCookie> read_cookie(std::string_view header, std::string_view key, Time now);

// A browser shows its user's ticket and cookie unasked, whichever page makes the request.
Result<> check_ambient_use(const HttpRequest& request);

// 401, with the offer to negotiate.
HttpResponse ask_for_ticket();
// The answer to a ticket that does not do. It is no 401, at which a client would only try again.
HttpResponse refuse_ticket(const Error& error);

// It never changes, so any thread may use it. Its cookies are good with this process alone.
class Spnego {
 public:
  // Null without Kerberos.
  static std::shared_ptr<const Spnego> open(std::shared_ptr<const Kerberos> kerberos,
                                            const YarnConfig& config);

  struct Admission {
    TicketHolder holder;
    std::map<std::string, std::string> headers;  // For the answer.
    std::optional<GssContext> seal;              // For the answer to `heddle login`.

    [[nodiscard]] HttpResponse finish(HttpResponse response) const;
  };

  // Whether the request has something for admit().
  [[nodiscard]] bool is_shown_in(const HttpRequest& request, Time now) const;
  // It BLOCKS, on the keytab, the replay cache, DNS and the user database.
  [[nodiscard]] Result<Admission> admit(const HttpRequest& request, Time now) const;

 private:
  [[nodiscard]] const std::string& key_for(const HttpRequest& request) const;
  [[nodiscard]] std::optional<AuthCookie> cookie_in(const HttpRequest& request, Time now) const;
  Result<Admission> take_ticket(const HttpRequest& request, Time now) const;
  [[nodiscard]] Result<User> name_caller(const HttpRequest& request,
                                         const std::string& principal) const;

  std::shared_ptr<const Kerberos> kerberos_;
  YarnConfig config_;
  std::string plain_key_;  // A cookie that was overheard must be no good over TLS.
  std::string tls_key_;
};

}  // namespace heddle
