// The dashboard's files, its search, and viewers that stall.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/units.h"
#include "system/browser.h"

namespace heddle::testing {
namespace {

// Sends the request many times over, and reads nothing.
Fd stall_on(const std::string& url, const std::string& path, const std::string& token, int times) {
  const sockaddr_in address{
      .sin_family = AF_INET,
      .sin_port = htons(parse_number<std::uint16_t>(url.substr(url.rfind(':') + 1)).value()),
      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // Small segments keep the kernel's buffers small at the daemon's end too.
  const int little = 1024;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &little, sizeof little);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_MAXSEG, &little, sizeof little);
  EXPECT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            0);
  std::string requests;
  for (int count = 0; count < times; ++count) {
    requests += compose("GET {} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {}\r\n\r\n",
                        path, token);
  }
  must(write_all(socket.get(), requests, "socket"));
  return socket;
}

bool has_unread_answer(const Fd& socket) {
  pollfd wanted{.fd = socket.get(), .events = POLLIN};
  return ::poll(&wanted, 1, 0) == 1;
}

// The total, and then the ids.
Words search_for(const Browser& browser, const std::string& query) {
  const Json answer = browser.get("/api/v1/jobs/search?" + query).json();
  Words found{answer.at("total").dump() + ":"};
  for (const Json& job : answer.at("jobs")) found.push_back(job.at("id"));
  return found;
}

}  // namespace

TEST(Serving, FilesNeedNoTokenAndAreServedAtOneOriginOnly) {
  const Daemon daemon({.config = "[yarn]\nopen_rest = true\nrest_port = 18088"});
  const std::string url = loopback_url(daemon);
  const Browser browser(url);
  EXPECT_THAT(browser.get("/").head, HasSubstr("Location: /ui/\r\n"));
  const Fetched page = browser.get("/ui/");
  EXPECT_EQ(page.body, must(read_file(built("web/out/index.html"))));
  EXPECT_THAT(page.head, AllOf(HasSubstr("text/html"), HasSubstr("script-src 'self';"),
                               HasSubstr("frame-ancestors 'none'"), HasSubstr("nosniff"),
                               HasSubstr("Referrer-Policy: no-referrer")));
  EXPECT_THAT(browser.get("/ui/app.css").head, HasSubstr("text/css"));
  const Fetched script = browser.get("/ui/app.js");
  EXPECT_TRUE(script.body == must(read_file(built("web/out/app.js"))));
  const std::string tag = script.head.substr(script.head.find("ETag: ") + 6, 66);
  EXPECT_EQ(browser.get("/ui/app.js", {"-H", "If-None-Match: " + tag}).status, 304);
  EXPECT_EQ(browser.get("/ui/app.css", {"-H", "If-None-Match: " + tag}).status, 200);
  EXPECT_EQ(browser.get("/ui/../token", {"--path-as-is"}).status, 404);

  EXPECT_EQ(browser.get("/ui/", {"-H", "Host: other.example"}).status, 403);
  const Fetched elsewhere = browser.get("/ui/app.js", {"-H", "Host: localhost:9000"});
  EXPECT_THAT(elsewhere.head, HasSubstr("Location: http://127.0.0.1:9000/ui/\r\n"));
  EXPECT_EQ(elsewhere.body, "");
  const std::string rest_port = must(read_file(daemon.dir() + "/rest.port"));
  const Browser stranger(compose("http://127.0.0.1:{}", std::stoi(rest_port)));
  EXPECT_EQ(stranger.get("/ui/").status, 403);
  EXPECT_EQ(stranger.post("/api/v1/sessions/redeem").status, 403);
}

TEST(Serving, SearchFiltersPagesAndFollowsChanges) {
  const Daemon daemon({.config = "[[queue]]\npath = 'lab.ml'\n[[queue]]\npath = 'labour'"});
  const auto submit = [&](const std::string& name, const std::string& queue) {
    return daemon.submit(Words{"--name", name, "--queue", queue, "--labels", "none"} +
                         shell("true"));
  };
  daemon.finish(daemon.submit(Words{"--name", "Café & co", "--queue", "labour"} + shell("true")));
  submit("Train", "lab.ml");
  const Browser browser = signed_in(daemon);
  EXPECT_THAT(search_for(browser, ""), ElementsAre("2:", "2", "1"));

  submit("retrain", "labour");
  EXPECT_THAT(search_for(browser, "q=TRAIN"), ElementsAre("2:", "3", "2"));
  EXPECT_THAT(search_for(browser, "q=caf%C3%A9+%26"), ElementsAre("1:", "1"));
  EXPECT_THAT(search_for(browser, "offset=1&limit=1"), ElementsAre("3:", "2"));
  EXPECT_THAT(search_for(browser, "queue=root&offset=3"), ElementsAre("3:"));
  EXPECT_THAT(search_for(browser, "queue=root.lab"), ElementsAre("1:", "2"));
  daemon.ok({"set", "3", "--queue", "lab.ml"});
  daemon.ok({"cancel", "2"});
  EXPECT_THAT(search_for(browser, "queue=lab&state=pending"), ElementsAre("1:", "3"));
  EXPECT_THAT(search_for(browser, "state=succeeded%2Ccancelled"), ElementsAre("2:", "2", "1"));

  EXPECT_THAT(browser.get("/api/v1/jobs/search?state=done").body, HasSubstr("choose from pending"));
  EXPECT_THAT(browser.get("/api/v1/jobs/search?q=100%").body, HasSubstr("%25"));
  EXPECT_EQ(browser.get("/api/v1/jobs/search?limit=1001").status, 400);
  EXPECT_EQ(browser.get("/api/v1/jobs/1").json().at("tracking_url"), nullptr);
}

TEST(Serving, SearchShowsOnlyWhatTheCallerMaySee) {
  REQUIRE_ROOT();
  const Daemon daemon({.config = "[[queue]]\npath = 'hers'\nadmin_acl = { users = ['61001'] }\n"
                                 "[[queue]]\npath = 'other'"});
  daemon.submit(Words{"--queue", "other"} + shell("true"), ann());
  daemon.submit(Words{"--queue", "other"} + shell("true"), bob());
  daemon.submit(Words{"--queue", "hers"} + shell("true"), bob());
  const Browser browser = signed_in(daemon, ann());
  EXPECT_THAT(search_for(browser, ""), ElementsAre("2:", "3", "1"));
  EXPECT_THAT(search_for(browser, "user=61002"), ElementsAre("1:", "3"));
  EXPECT_THAT(search_for(signed_in(daemon, bob()), ""), ElementsAre("2:", "3", "2"));
}

TEST(Serving, ViewersThatStallHoldUpNeitherJobsNorOtherViewers) {
  const Daemon daemon;
  const std::string url = loopback_url(daemon);
  const Browser browser = signed_in(daemon);
  const std::string id = daemon.submit(
      shell(until("go") + "; yes chatter | head -c 4000000; " + until("end") + "; seq 100000"));
  const std::string logs = compose("/api/v1/jobs/{}/logs?follow=true", id);
  std::vector<Fd> stalled;
  stalled.push_back(stall_on(url, logs, browser.token, 20));
  daemon.files.write("go", "");
  // More than the port may hold of unread answers.
  const std::size_t script_bytes = browser.get("/ui/app.js").body.size();
  while (stalled.size() * script_bytes < 80 * kMiB) {
    stalled.push_back(stall_on(url, "/ui/app.js", "", 20));
  }
  ASSERT_TRUE(eventually([&] { return std::ranges::all_of(stalled, has_unread_answer); }));
  stalled.push_back(stall_on(url, logs, browser.token, 20));
  ASSERT_TRUE(eventually([&] { return has_unread_answer(stalled.back()); }));

  EXPECT_THAT(browser.get(logs).body, HasSubstr("chatter"));
  EXPECT_EQ(browser.get("/ui/app.js").body.size(), script_bytes);
  EXPECT_EQ(daemon.ok({"run", "--", "echo", "hello"}), "hello\n");
  daemon.files.write("end", "");
  EXPECT_EQ(daemon.finish(id)["state"], "succeeded");
  EXPECT_THAT(search_for(browser, "state=succeeded"), ElementsAre("2:", "2", "1"));
}

}  // namespace heddle::testing
