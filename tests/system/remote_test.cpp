// The CLI and curl as remote clients of a real manager.

#include <sys/stat.h>

#include "auth/wire/token_text.h"
#include "os/identity.h"
#include "system/system_test.h"

namespace heddle::testing {
namespace {

Finished cli_with(const Environment& env, const Words& arguments) {
  return run(Words{built("heddle")} + arguments, {.env = env});
}

std::string complaint_of(const Finished& done) {
  return done.status == 2 ? done.err : compose("status {}: {}", done.status, done.out);
}

class Remote : public ::testing::Test {
 protected:
  std::string make_token(const Words& flags = {}) const {
    return manager.json(Words{"token", "create"} + flags)["token"];
  }

  Environment holding(const std::string& shown) const {
    return {{"XDG_CONFIG_HOME", home.path()}, {"HEDDLE_MANAGER", url}, {"HEDDLE_TOKEN", shown}};
  }

  Finished with(const std::string& shown, const Words& arguments) const {
    return cli_with(holding(shown), arguments);
  }

  Finished at_home(const Words& arguments) const {
    return cli_with({{"XDG_CONFIG_HOME", home.path()}}, arguments);
  }

  // The status, which is 000 if there was no answer.
  std::string curl(const Words& arguments) const {
    return run(Words{"curl", "-q", "--noproxy", "*", "-s", "-o", home / "body", "-w",
                     "%{http_code}", "--cacert",
                     home.write("heddle.pem", manager.ok({"authority"}))} +
               arguments)
        .out;
  }

  Scratch home;
  Daemon manager{{.config = "", .role = "manager"}};
  std::string url = manager.json({"status"})["endpoints"]["https"];
  std::string token = make_token();
};

TEST_F(Remote, TokensArePrintedAloneWithTheirUseBeside) {
  const Finished joining = manager.cli({"join-token"});
  EXPECT_THAT(joining.out, ::testing::MatchesRegex("heddle-join-[-_A-Za-z0-9]+\n"));
  const std::string agents = manager.json({"status"})["endpoints"]["agents"];
  EXPECT_THAT(joining.err,
              HasSubstr(compose("heddle agent --join {} --token {}", agents, joining.out)));
  const Finished using_it = manager.cli({"token", "create"});
  EXPECT_THAT(using_it.out, ::testing::MatchesRegex("heddle-user-[-_A-Za-z0-9]+\n"));
  EXPECT_THAT(using_it.err, HasSubstr("heddle login " + url));

  const Json listed = manager.json({"token", "list"});
  ASSERT_EQ(listed.size(), 3U);
  EXPECT_EQ(listed[1]["kind"], "join");
  EXPECT_NEAR(listed[1]["expires_at"].get<double>() - listed[1]["made_at"].get<double>(), 86400, 1);
  EXPECT_THAT(complaint_of(manager.cli({"join-token", "--ttl", "soon"})), HasSubstr("--ttl"));
  EXPECT_THAT(complaint_of(manager.cli({"token", "revoke"})), HasSubstr("`revoke ID`"));
  EXPECT_THAT(complaint_of(Daemon().cli({"join-token"})), HasSubstr("heddle manager"));
}

TEST_F(Remote, LoginIsSavedPrivatelyAndYieldsToAFolder) {
  const Finished piped =
      run({"sh", "-c", R"(echo "$2" | "$0" login "$1")", built("heddle"), url, token},
          {.env = {{"XDG_CONFIG_HOME", home.path()}}});
  ASSERT_EQ(piped.status, 0) << piped.err;
  struct stat facts{};
  ASSERT_EQ(::stat((home / "heddle/login.json").c_str(), &facts), 0);
  EXPECT_EQ(facts.st_mode & 0777U, 0600U);
  EXPECT_THAT(at_home({"status"}).out, HasSubstr(manager.dir()));

  const std::string empty = home / "empty";
  EXPECT_THAT(complaint_of(at_home({"status", "--dir", empty})), HasSubstr("no daemon is running"));
  EXPECT_THAT(
      complaint_of(cli_with({{"XDG_CONFIG_HOME", home.path()}, {"HEDDLE_DIR", empty}}, {"status"})),
      HasSubstr("no daemon is running"));

  const std::string saved = home.read("heddle/login.json");
  EXPECT_THAT(complaint_of(at_home({"login", url, "--token", token.substr(0, 200)})),
              HasSubstr("cut short"));
  EXPECT_EQ(home.read("heddle/login.json"), saved);
  home.write("heddle/login.json", "{");
  EXPECT_THAT(complaint_of(at_home({"status"})), HasSubstr("`heddle login` again"));
  EXPECT_EQ(at_home({"login", url, "--token-file", home.write("token", token + "\n")}).status, 0);
  EXPECT_EQ(at_home({"logout"}).status, 0);
  EXPECT_FALSE(exists(home / "heddle/login.json"));
}

TEST_F(Remote, EveryClientCommandWorks) {
  const Daemon agent({.flags = manager.join_flags("n1"), .role = "agent"});
  const Finished ran = with(token, Words{"run"} + shell("echo \"[$HEDDLE_TOKEN]\"; exit 3"));
  EXPECT_EQ(ran.out, "[]\n");
  EXPECT_EQ(ran.status, 3);

  ASSERT_EQ(with(token, Words{"submit"} + shell(until(home / "never"))).out, "2\n");
  for (const Words& command : std::vector<Words>{{"jobs"},
                                                 {"show", "2"},
                                                 {"why", "2"},
                                                 {"logs", "1"},
                                                 {"set", "2", "--cpu-shares", "2"},
                                                 {"top", "--once", "--interval", "100ms"},
                                                 {"queues"},
                                                 {"nodes"},
                                                 {"status"},
                                                 {"reload"},
                                                 {"authority"},
                                                 {"token", "list"},
                                                 {"yarn-conf", home / "conf"},
                                                 {"cancel", "2"}}) {
    const Finished done = with(token, command);
    EXPECT_EQ(done.status, 0) << command[0] << ": " << done.err;
  }
  EXPECT_EQ(with(token, {"wait", "2"}).status, 1);
  EXPECT_THAT(with(token, {"doctor"}).err, HasSubstr("this machine alone"));
  const Finished missing = with(token, {"run", "--", "/no/such/program"});
  EXPECT_THAT(missing.err, HasSubstr("cannot be checked from here"));
  EXPECT_EQ(missing.status, 127);
}

TEST_F(Remote, BadTokensAreRefusedWithTheCause) {
  tls::Token wrong = must(tls::read_token(token));
  wrong.secret = "guess";
  EXPECT_THAT(complaint_of(with(must(tls::write_token(wrong)), {"jobs"})), HasSubstr("is wrong"));
  EXPECT_THAT(complaint_of(with(manager.ok({"join-token"}), {"jobs"})), HasSubstr("a join token"));
  const std::string brief = make_token({"--ttl", "1s"});
  EXPECT_TRUE(eventually([&] { return with(brief, {"jobs"}).status != 0; }));
  EXPECT_THAT(complaint_of(with(brief, {"jobs"})), HasSubstr("the token expired"));

  const Daemon foreign({.config = "", .role = "manager"});
  const std::string foreign_token = foreign.json({"token", "create"})["token"];
  EXPECT_THAT(complaint_of(with(foreign_token, {"jobs"})), HasSubstr("the token was not sent"));
  EXPECT_EQ(curl({"-H", "Authorization: Bearer " + foreign_token, url + "/api/v1/jobs"}), "401");
  EXPECT_THAT(home.read("body"), HasSubstr("another cluster's"));

  manager.ok({"token", "revoke", wrong.id});
  EXPECT_THAT(complaint_of(with(token, {"jobs"})), HasSubstr("was revoked"));
  const Json joining = manager.json({"join-token"});
  manager.ok({"token", "revoke", joining["id"]});
  EXPECT_THAT(complaint_of(cli_with({}, {"agent", "--dir", home / "agent", "--any-port", "--config",
                                         home.write("agent.toml", "[local]\ncgroups = false"),
                                         "--join", manager.json({"status"})["endpoints"]["agents"],
                                         "--token", joining["token"]})),
              HasSubstr("was revoked"));
}

TEST_F(Remote, TokenMakesNoneThatOutlivesIt) {
  const Json first = manager.json({"token", "create", "--ttl", "1h"});
  const Finished made = with(first["token"], {"token", "create", "--ttl", "9d", "--json"});
  const Json second = must(parse_json(made.out));
  EXPECT_EQ(second["expires_at"], first["expires_at"]);
  EXPECT_THAT(made.err, HasSubstr("expires with the one that you used"));
  EXPECT_EQ(with(second["token"], {"jobs"}).status, 0);
  manager.ok({"token", "revoke", first["id"]});
  EXPECT_THAT(complaint_of(with(second["token"], {"jobs"})), HasSubstr("was revoked"));
}

TEST_F(Remote, HolderIsThatUserAndNoMore) {
  REQUIRE_ROOT();
  const Daemon agent({.flags = manager.join_flags("n1"), .role = "agent"});
  const User nobody = must(look_up_user("nobody"));
  const std::string theirs = make_token({"--user", "nobody"});
  EXPECT_EQ(with(theirs, Words{"run"} + shell("id -u; id -g")).out,
            compose("{}\n{}\n", nobody.uid, nobody.gid));

  const std::string roots_job = manager.submit({"--", "true"});
  EXPECT_THAT(complaint_of(with(theirs, {"logs", roots_job})), HasSubstr("another user"));
  EXPECT_THAT(complaint_of(with(theirs, {"join-token"})), HasSubstr("only root"));
  EXPECT_THAT(complaint_of(with(theirs, {"token", "create", "--user", "root"})),
              HasSubstr("only root"));
  EXPECT_THAT(complaint_of(with(theirs, {"token", "revoke", must(tls::read_token(token)).id})),
              HasSubstr("there is no token"));
  EXPECT_EQ(must(parse_json(with(theirs, {"token", "list", "--json"}).out)).size(), 1U);
  EXPECT_EQ(with(theirs, {"token", "create"}).status, 0);
  EXPECT_THAT(complaint_of(manager.cli({"token", "create"}, ann())), HasSubstr("has no user"));
}

TEST_F(Remote, CurlNeedsTheAuthorityAndAUsersToken) {
  const std::string jobs = url + "/api/v1/jobs";
  const std::string bearer = "Authorization: Bearer " + token;
  EXPECT_EQ(curl({url + "/api/v1/health"}), "200");
  EXPECT_EQ(curl({jobs}), "401");
  EXPECT_EQ(curl({"-H", bearer, jobs, "-d", R"({"group": [{"command": ["true"]}]})"}), "201");
  EXPECT_EQ(curl({"-H", bearer, "-H", "Origin: " + url, jobs}), "200");
  EXPECT_EQ(curl({"-H", bearer, "-H", "Origin: https://other.example", jobs}), "403");

  const std::string of_folder = must(read_file(manager.dir() + "/token"));
  EXPECT_EQ(
      curl({"-H", "Authorization: Bearer " + of_folder.substr(0, of_folder.size() - 1), jobs}),
      "401");

  const std::string route = "::" + url.substr(std::string_view("https://").size());
  EXPECT_EQ(
      curl({"--connect-to", route, "-H", bearer, "https://manager.heddle.invalid/api/v1/jobs"}),
      "200");
  EXPECT_EQ(curl({"--connect-to", route, "https://other.invalid/api/v1/health"}), "000");
}

TEST_F(Remote, RunCarriesOnAcrossARestartAndTokensSurviveIt) {
  const Daemon agent({.flags = manager.join_flags("n1"), .role = "agent"});
  Child running(
      Words{built("heddle"), "run"} + shell("echo one; " + until(home / "go") + "; echo two"),
      {.env = holding(token)});
  ASSERT_TRUE(eventually([&] { return running.out() == "one\n"; })) << running.err();
  manager.stop(SIGKILL);
  EXPECT_THAT(complaint_of(with(token, {"jobs"})), HasSubstr("no manager can be reached"));
  home.write("go", "");
  manager.start();
  const Finished done = running.wait();
  EXPECT_EQ(done.out, "one\ntwo\n");
  EXPECT_EQ(done.status, 0) << done.err;
}

}  // namespace
}  // namespace heddle::testing
