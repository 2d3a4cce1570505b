#pragma once

#include "system/system_test.h"

namespace heddle::testing {

struct Fetched {
  int status = 0;
  std::string head;
  std::string body;

  [[nodiscard]] Json json() const { return Json::parse(body); }
};

// Sends what the dashboard would, with curl.
class Browser {
 public:
  explicit Browser(std::string origin, std::optional<User> user = {}, Words flags = {})
      : origin_(std::move(origin)), user_(std::move(user)), flags_(std::move(flags)) {}

  Fetched get(const std::string& path, const Words& more = {}) const {
    Words command = Words{"curl", "-q", "--noproxy", "*", "-s", "-i"} + flags_ + more;
    if (!token.empty()) command = command + Words{"-H", "Authorization: Bearer " + token};
    const std::string out = run(command + Words{origin_ + path}, {.user = user_}).out;
    const std::size_t end = out.find("\r\n\r\n");
    if (end == std::string::npos) return {};
    return {.status = std::stoi(out.substr(out.find(' '))),
            .head = out.substr(0, end + 2),
            .body = out.substr(end + 4)};
  }

  Fetched post(const std::string& path, const Json& body = Json::object()) const {
    return get(path, {"-d", body.dump(), "-H", "Origin: " + origin_});
  }

  // Takes what `heddle ui` printed, and keeps the token if it gets one.
  Fetched sign_in(const std::string& link) {
    const std::string code(split(link.substr(link.find("#code=") + 6), '\n').at(0));
    Fetched answer = post("/api/v1/sessions/redeem", {{"code", code}});
    if (answer.status == 200) token = answer.json()["token"];
    return answer;
  }

  std::string token;

 private:
  std::string origin_;
  std::optional<User> user_;
  Words flags_;
};

inline std::string loopback_url(const Daemon& daemon) {
  return daemon.json({"status"})["endpoints"]["http"];
}

inline Browser signed_in(const Daemon& daemon, const std::optional<User>& user = {}) {
  Browser browser(loopback_url(daemon), user);
  const Fetched answer = browser.sign_in(daemon.ok({"ui", "--print"}, user));
  EXPECT_EQ(answer.status, 200) << answer.body;
  return browser;
}

}  // namespace heddle::testing
