#include "auth/spnego.h"

#include <rapidcheck.h>

#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

TEST(AuthCookie, ReadsBackAmongOthersUntilItExpires) {
  EXPECT_TRUE(rc::check([](const std::string& user, const std::string& principal) {
    const AuthCookie cookie{.user = user, .principal = principal, .expires = Time(10h)};
    const std::string header = "a=b; hadoop.auth=\"u=x\"; " + sign_cookie(cookie, "key") + "; c";
    RC_ASSERT(read_cookie(header, "key", Time(9h)) == std::optional(cookie));
    RC_ASSERT(!read_cookie(header, "key", Time(10h)));
    RC_ASSERT(!read_cookie(header, "another key", Time(9h)));
  }));
}

TEST(AuthCookie, NoChangeGoesUnnoticed) {
  const AuthCookie cookie{.user = "ann", .principal = "ann@HOME.COM", .expires = Time(10h)};
  EXPECT_TRUE(rc::check([&](char letter) {
    std::string header = sign_cookie(cookie, "key");
    char& changed = header[*rc::gen::inRange<std::size_t>(0, header.size())];
    RC_PRE(changed != letter);
    changed = letter;
    RC_ASSERT(!read_cookie(header, "key", Time(1h)));
  }));
}

HttpRequest browsers_request(std::string method, std::string path, std::string site,
                             std::string purpose = "empty") {
  return {.method = std::move(method),
          .path = std::move(path),
          .host = "head1:8090",
          .user_agent = "Mozilla/5.0",
          .fetch_site = std::move(site),
          .fetch_dest = std::move(purpose),
          .over_tls = true};
}

TEST(AmbientTicket, AnotherSiteMayOnlyLinkHere) {
  const std::string apps = "/ws/v1/cluster/apps";
  EXPECT_TRUE(check_ambient_use(browsers_request("GET", apps, "cross-site", "document")));
  EXPECT_FALSE(check_ambient_use(browsers_request("GET", apps, "cross-site", "script")));
  EXPECT_FALSE(check_ambient_use(browsers_request("GET", apps, "same-site", "iframe")));
  EXPECT_FALSE(check_ambient_use(browsers_request("POST", apps, "cross-site", "document")));
  HttpRequest form = browsers_request("POST", apps, "");
  form.origin = "null";
  EXPECT_FALSE(check_ambient_use(form));
}

TEST(AmbientTicket, OurOwnPageOnlyReadsAndSignsIn) {
  EXPECT_TRUE(check_ambient_use(browsers_request("GET", "/api/v1/jobs", "same-origin")));
  EXPECT_TRUE(check_ambient_use(browsers_request("POST", "/api/v1/sessions", "same-origin")));
  EXPECT_FALSE(check_ambient_use(browsers_request("POST", "/api/v1/tokens", "same-origin")));
}

TEST(AmbientTicket, ApplicationsPagesAtLocalhostCannotUseIt) {
  HttpRequest request = browsers_request("POST", "/api/v1/sessions", "same-origin");
  request.over_tls = false;
  request.host = "localhost:8088";
  EXPECT_FALSE(check_ambient_use(request));
  EXPECT_TRUE(check_ambient_use({.method = "POST", .path = request.path, .host = request.host}));
}

}  // namespace
}  // namespace heddle::testing
