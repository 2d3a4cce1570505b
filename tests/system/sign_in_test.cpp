// `heddle ui`, and what a browser can do with its link.

#include <sys/stat.h>

#include "support/etcd.h"
#include "system/browser.h"
#include "system/cluster/cluster_test.h"

namespace heddle::testing {
namespace {

// A stand-in for a browser, which notes its arguments in the file "opened".
std::string noting_browser(const Scratch& files, const std::string& name) {
  return files.write(name, compose("#!/bin/sh\necho \"$@\" > {}\n", files / "opened"), 0755);
}

std::string take_opened(const Scratch& files) {
  EXPECT_TRUE(eventually([&] { return files.read("opened").ends_with('\n'); }));
  std::string opened = files.read("opened");
  files.write("opened", "");
  return opened;
}

Environment without_display() {
  return {{"BROWSER", ""}, {"DISPLAY", ""}, {"WAYLAND_DISPLAY", ""}, {"SUDO_UID", ""}};
}

}  // namespace

TEST(SignIn, CodeWorksOnceAndTheSessionOutlastsARestartUntilItIsEnded) {
  Daemon daemon;
  const std::string link = daemon.ok({"ui", "--print"});
  EXPECT_THAT(link, ::testing::MatchesRegex(loopback_url(daemon) + "/ui/#code=[-0-9a-f]+\n"));
  Browser browser(loopback_url(daemon));
  EXPECT_EQ(browser.get("/api/v1/caller").status, 401);
  ASSERT_EQ(browser.sign_in(link).status, 200);
  EXPECT_THAT(browser.sign_in(link).body, AllOf(HasSubstr("been used"), HasSubstr("heddle ui")));
  EXPECT_EQ(browser.get("/api/v1/caller").json()["admin"], true);

  for (const char* const route : {"/api/v1/sessions", "/api/v1//tokens/", "/api/v1/jobs"}) {
    EXPECT_THAT(browser.post(route).body, HasSubstr("session cannot make")) << route;
  }
  EXPECT_EQ(browser.post("/ws/v1/cluster/apps/new-application").status, 401);
  EXPECT_EQ(browser.get("/api/v1/caller", {"-H", "Origin: http://localhost"}).status, 403);
  EXPECT_EQ(browser.post("/api/v1/sessions/redeem").status, 400);

  daemon.stop(SIGKILL);
  const std::string secret = browser.token.substr(browser.token.rfind('-') + 1);
  EXPECT_EQ(run({"grep", "-rq", "-D", "skip", secret, daemon.dir()}).status, 1);
  daemon.start();
  EXPECT_EQ(browser.post("/api/v1/sessions/end").status, 200);
  EXPECT_EQ(browser.get("/api/v1/caller").status, 401);
}

TEST(SignIn, SessionEndsWithTheFolderTokenThatMadeIt) {
  Daemon daemon;
  Browser browser(loopback_url(daemon));
  browser.token = split(must(read_file(daemon.dir() + "/token")), '\n').at(0);
  ASSERT_EQ(browser.sign_in(browser.post("/api/v1/sessions").json()["url"]).status, 200);
  EXPECT_EQ(browser.get("/api/v1/caller").status, 200);
  daemon.stop();
  ASSERT_EQ(::unlink((daemon.dir() + "/token").c_str()), 0);
  daemon.start();
  EXPECT_THAT(browser.get("/api/v1/caller").body, HasSubstr("no longer in use"));
}

TEST(SignIn, UserHasTheirOwnRightsAndAnotherGainsNothingFromTheirCode) {
  REQUIRE_ROOT();
  const Daemon daemon;
  const std::string theirs = daemon.submit(shell("true"), bob());
  const std::string hers = daemon.submit(shell("true"), ann());
  const std::string link = daemon.ok({"ui", "--print"}, ann());
  Browser onlooker(loopback_url(daemon), bob());
  EXPECT_EQ(onlooker.sign_in(link).status, 403);

  Browser browser(loopback_url(daemon), ann());
  ASSERT_EQ(browser.sign_in(link).status, 200);
  const Json caller = browser.get("/api/v1/caller").json();
  EXPECT_EQ(caller["uid"], ann().uid);
  EXPECT_EQ(caller["admin"], false);
  EXPECT_EQ(browser.get("/api/v1/jobs/" + hers).status, 200);
  EXPECT_EQ(browser.get("/api/v1/jobs/" + theirs).status, 403);
  EXPECT_EQ(browser.post("/api/v1/reload").status, 403);

  const std::string by_sudo =
      run(daemon.command({"ui", "--print"}), {.env = {{"SUDO_UID", std::to_string(ann().uid)}}})
          .out;
  EXPECT_EQ(onlooker.sign_in(by_sudo).status, 403);
  EXPECT_EQ(browser.sign_in(by_sudo).json()["user"], "root");
}

TEST(SignIn, CommandOpensABrowserOrSaysHowToTunnel) {
  const Daemon daemon;
  const std::string url = loopback_url(daemon);
  const std::string port = url.substr(url.rfind(':') + 1);
  Environment env = without_display();
  const auto ui = [&] { return run(daemon.command({"ui"}), {.env = env}); };
  EXPECT_THAT(ui().err, HasSubstr(compose("ssh -N -L {0}:127.0.0.1:{0} ", port)));

  env["BROWSER"] = "/no/such/browser";
  const Finished failed = ui();
  EXPECT_THAT(failed.err, HasSubstr("no browser could be started"));
  EXPECT_EQ(Browser(url).sign_in(failed.out).status, 200);

  env["BROWSER"] += ":" + noting_browser(daemon.files, "xdg-open") + " --new-tab %s";
  const std::string link = ui().out;
  EXPECT_EQ(take_opened(daemon.files), "--new-tab " + link);

  env = without_display();
  env["DISPLAY"] = ":0";
  env["PATH"] = daemon.files.path();
  ui();
  EXPECT_EQ(Browser(url).sign_in(take_opened(daemon.files)).status, 200);
}

TEST(SignIn, RemoteUserSignsInOverHttpsForAsLongAsTheirTokenLasts) {
  const Daemon manager = start_manager();
  const Scratch home;
  const std::string url = manager.json({"status"})["endpoints"]["https"];
  const Json token = manager.json({"token", "create", "--ttl", "1h"});
  Browser browser(url, {}, {"--cacert", home.write("heddle.pem", manager.ok({"authority"}))});
  EXPECT_EQ(browser.get("/ui/").status, 200);
  EXPECT_THAT(browser.sign_in(manager.ok({"ui", "--print"})).body,
              HasSubstr("only on the loopback"));

  Environment env = without_display();
  env["BROWSER"] = noting_browser(home, "browser");
  env["XDG_CONFIG_HOME"] = home.path();
  env["HEDDLE_MANAGER"] = url;
  env["HEDDLE_TOKEN"] = token["token"];
  const Finished opened = run({built("heddle"), "ui"}, {.env = env});
  EXPECT_THAT(opened.err, HasSubstr("must trust"));
  ASSERT_THAT(opened.out, ::testing::StartsWith(url + "/ui/#code="));
  const std::string page = home / "heddle/sign-in.html";
  EXPECT_EQ(take_opened(home), page + "\n");
  EXPECT_THAT(must(read_file(page)), HasSubstr(split(opened.out, '\n').at(0)));
  struct stat facts{};
  ASSERT_EQ(::stat(page.c_str(), &facts), 0);
  EXPECT_EQ(facts.st_mode & 0777U, 0600U);

  EXPECT_EQ(browser.sign_in(opened.out).json()["expires_at"], token["expires_at"]);
  EXPECT_EQ(browser.get("/api/v1/jobs/search").status, 200);
  manager.ok({"token", "revoke", token["id"]});
  EXPECT_THAT(browser.get("/api/v1/jobs/search").body, HasSubstr("signed in has ended"));
}

TEST(SignIn, StandbySignsInAtItsOwnPortAndTheSessionOutlastsAFailOver) {
  const Etcd etcd;
  Daemon leader = start_manager(etcd.config());
  const Daemon standby = start_manager(etcd.config());
  const std::string link = standby.ok({"ui", "--print"});
  EXPECT_THAT(link, ::testing::StartsWith(loopback_url(standby) + "/ui/"));
  Browser browser(loopback_url(standby));
  EXPECT_THAT(browser.get("/ui/").head, HasSubstr("Content-Security-Policy"));
  ASSERT_EQ(browser.sign_in(link).status, 200);
  standby.submit(shell("true"));
  EXPECT_EQ(browser.get("/api/v1/jobs/search").json()["total"], 1);

  leader.stop();
  standby.submit(shell("true"));
  EXPECT_EQ(browser.get("/api/v1/jobs/search").json()["total"], 2);
}

}  // namespace heddle::testing
