// `heddle audit`, `heddle usage` and the preview of a rate, against real daemons.

#include "os/sockets.h"
#include "support/etcd.h"
#include "system/cluster/cluster_test.h"

namespace heddle::testing {
namespace {

using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr const char* kAccountedCluster =
    "queue = [{ path = 'a', budget = 1e6, rate = 45 }, { path = 'b', budget = 1e6, rate = 55 }]\n"
    "[local]\nname = 'n1'\nmemory = '64GiB'\nresources = { licence = 4 }\n"
    "[market]\ncharge = 'flat'\ninterval = '1h'\n";

// The body of the answer to a script's request.
Json ask_api(const Daemon& daemon, const std::string& line, const std::string& body = "",
             const std::string& headers = "") {
  const Fd socket = must(connect_local(daemon.dir(), "heddle.sock"));
  must(write_all(socket.get(),
                 compose("{} HTTP/1.1\r\nHost: localhost\r\n{}Connection: close\r\n"
                         "Content-Length: {}\r\n\r\n{}",
                         line, headers, body.size(), body),
                 "socket"));
  const std::string answer = must(read_rest(socket, "socket"));
  return must(parse_json(answer.substr(answer.find("\r\n\r\n"))));
}

Words audit_lines(const Daemon& daemon, const Words& flags = {}) {
  Words lines;
  for (const Json& entry : daemon.json(Words{"audit"} + flags)) {
    std::string line = compose("{} {} {} {} {}", entry["via"].dump(), entry["action"].dump(),
                               entry["target"].dump(), entry["old"].dump(), entry["new"].dump());
    std::erase(line, '"');
    lines.push_back(line);
  }
  return lines;
}

}  // namespace

TEST(Audit, ListsEachChangeThatWasMadeAndSurvivesACrash) {
  Daemon daemon({.config = kAccountedCluster});
  daemon.ok({"node", "drain", "n1"});
  const std::string id = daemon.submit(
      {"--queue", "a", "--name", "j", "--env", "KEY=hunter2", "--", "echo", "hunter3"});
  daemon.ok({"set", id, "--priority", "5", "--queue", "b"});
  ask_api(daemon, "PATCH /api/v1/jobs/1", R"({"cpu_shares": 9})");
  ask_api(daemon, "POST /api/v1/jobs/1/cancel", "", "Origin: http://localhost\r\n");
  daemon.ok({"node", "resume", "n1"});
  daemon.ok({"budget", "rate", "a", "default"});
  daemon.ok({"budget", "add", "b", "0.5"});
  daemon.files.write("config.toml", std::string(kAccountedCluster) +
                                        "[cluster]\nmax_priority = 7\n[history]\nkeep = '9d'");
  daemon.ok({"reload"});

  daemon.files.write("config.toml", "nonsense");
  for (const Words& refused :
       {Words{"reload"}, Words{"set", id, "--priority", "1"}, Words{"node", "remove", "n1"},
        Words{"node", "drain", "n2"}, Words{"budget", "add", "a", "1e12"},
        Words{"submit", "--queue", "c", "--", "true"}}) {
    EXPECT_EQ(daemon.cli(refused).status, 2) << refused[0];
  }
  daemon.files.write("config.toml", kAccountedCluster);
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_THAT(audit_lines(daemon),
              ElementsAre("cli node.drain n1 {draining:false} {draining:true}",
                          "cli job.submit 1 {} {cpu_shares:1,name:j,priority:0,queue:a,tasks:1}",
                          "cli job.set 1 {priority:0,queue:a} {priority:5,queue:b}",
                          "api job.set 1 {cpu_shares:1} {cpu_shares:9}",
                          "dashboard job.cancel 1 {} {cancelling:with_grace}",
                          "cli node.resume n1 {draining:true} {draining:false}",
                          "cli budget.rate a {rate:45} {rate:default}",
                          "cli budget.add b {balance:1000000} {balance:1000000.5}",
                          AllOf(StartsWith("cli config.reload /"),
                                HasSubstr("{history.keep:30d,queue.a.max_priority:100,"),
                                HasSubstr("{history.keep:9d,queue.a.max_priority:7,"))));
  EXPECT_THAT(daemon.ok({"audit"}), HasSubstr("priority: 0 -> 5, queue: a -> b"));
  EXPECT_THAT(audit_lines(daemon, {"--action", "job", "--target", "1", "--limit", "2"}),
              ElementsAre(HasSubstr("cpu_shares:9"), HasSubstr("job.cancel")));
  EXPECT_THAT(audit_lines(daemon, {"--since", "1 day ago"}), SizeIs(9));
  EXPECT_THAT(audit_lines(daemon, {"--until", "1 day ago"}), IsEmpty());

  const Json first = ask_api(daemon, "GET /api/v1/audit?limit=5");
  const Json rest = ask_api(daemon, "GET /api/v1/audit?before=" + first["next"].get<std::string>());
  EXPECT_EQ(first["entries"][0]["id"], "9");
  EXPECT_THAT(rest["entries"], SizeIs(4));
  EXPECT_TRUE(rest["next"].is_null());
}

TEST(Audit, NotesSigningInWithoutItsSecrets) {
  const Daemon daemon;
  const Json code = ask_api(daemon, "POST /api/v1/sessions")["code"];
  const std::string body = Json{{"code", code}}.dump();
  const std::string token = ask_api(daemon, "POST /api/v1/sessions/redeem", body)["token"];
  EXPECT_TRUE(ask_api(daemon, "POST /api/v1/sessions/redeem", body).contains("error"));
  EXPECT_THAT(audit_lines(daemon), ElementsAre(StartsWith("dashboard session.start ")));
  EXPECT_THAT(daemon.ok({"audit", "--json"}),
              AllOf(Not(HasSubstr(token)), Not(HasSubstr(code.get<std::string>()))));
}

TEST(Audit, IsBoundedByItsSettingAndKeepsUsersTextHarmless) {
  const Daemon daemon({.config = "[local]\nname = '-n'\n[history]\nmax_audit_entries = 2"});
  daemon.ok({"run", "--", "true"});
  ask_api(daemon, "POST /api/v1/nodes/drain", R"({"node": "-n"})");
  daemon.submit({"--name", "\"a\",\x1b[2J", "--", "true"});
  EXPECT_THAT(split(daemon.ok({"audit", "--csv"}), '\n'),
              ElementsAre("id,time,user,uid,proxy,via,action,target,old,new",
                          HasSubstr(",api,node.drain,'-n,draining=false,draining=true"),
                          HasSubstr(R"(; name=""a"",\x1b[2J; )")));
  EXPECT_THAT(daemon.ok({"audit"}), HasSubstr(R"(name: "a",\x1b[2J)"));
}

TEST(Audit, AndUsageRefuseBadInput) {
  const Daemon daemon;
  for (const auto& [words, message] : std::vector<std::pair<Words, std::string>>{
           {{"audit", "--since", "2026-02-30"}, "--since: '2026-02-30' is not a date"},
           {{"audit", "--action", "cancel"}, "job.cancel"},
           {{"audit", "--limit", "0"}, "is not a count"},
           {{"audit", "--csv", "--json"}, "cannot go with"},
           {{"usage", "--by", "colour"}, "cannot be grouped by 'colour'"},
           {{"usage", "--since", "2026-03", "--until", "2026-01"}, "there is no time between"}}) {
    const Finished refused = daemon.cli(words);
    EXPECT_EQ(refused.status, 2) << message;
    EXPECT_THAT(refused.err, HasSubstr(message));
  }
  EXPECT_EQ(daemon.ok({"audit", "--user", "a b&c"}), "no changes match\n");
  EXPECT_THAT(daemon.ok({"usage"}), StartsWith("no use from the start to now"));
}

TEST(Audit, AndUsageShowOthersOnlyToAdministrators) {
  REQUIRE_ROOT();
  const Daemon daemon;
  daemon.ok({"run", "--", "true"}, ann());
  daemon.ok({"run", "--", "true"}, bob());
  for (const char* const command : {"audit", "usage"}) {
    EXPECT_THAT(daemon.json({command}), SizeIs(2));
    EXPECT_THAT(daemon.json({command, "--user", "61001"}), SizeIs(1));
    const Json own = must(parse_json(daemon.ok({command, "--json"}, bob())));
    ASSERT_THAT(own, SizeIs(1));
    EXPECT_EQ(own[0]["user"], "61002");
  }
  EXPECT_THAT(daemon.cli({"audit", "--user", "61001"}, bob()).err,
              HasSubstr("only an administrator"));
}

TEST(Audit, AndUsageMoveToEtcdOutliveTheLeaderAndAreInABackup) {
  const Etcd etcd;
  Daemon first({.config = "[local]\nmemory = '64GiB'"});
  first.ok({"run", "--", "true"});
  const Json used = first.json({"usage"});
  ASSERT_THAT(used, SizeIs(1));
  first.stop();
  const std::string config = first.files.write("etcd.toml", etcd.config());
  first.ok({"store", "move", "--config", config});

  const std::string shared = etcd.config() + "\nlease = '6s'\n";
  Daemon leader = start_manager(shared);
  const Daemon standby = start_manager(shared);
  const Json token = standby.json({"token", "create", "--ttl", "never"});
  const std::string id = token["id"];
  standby.ok({"token", "revoke", id});
  leader.stop();
  ASSERT_TRUE(eventually([&] { return standby.cli({"audit"}).status == 0; }));
  const Words entries = audit_lines(standby);
  EXPECT_THAT(entries, ElementsAre(StartsWith("cli job.submit 1"),
                                   StartsWith("cli token.create " + id + " {} {kind:user,"),
                                   StartsWith("cli token.revoke " + id + " {kind:user,")));
  EXPECT_THAT(standby.ok({"audit", "--json"}), Not(HasSubstr(token["token"].get<std::string>())));
  EXPECT_EQ(standby.json({"usage"}), used);

  const Scratch folder;
  standby.ok({"store", "backup", folder / "state.db", "--config", config});
  const Daemon restored({.config = "", .dir = folder.path(), .role = "manager"});
  EXPECT_EQ(audit_lines(restored), entries);
  EXPECT_EQ(restored.json({"usage"}), used);
}

TEST(UsageCommand, CountsARunningTaskAndKeepsItsHoursAfterItHasExpired) {
  Daemon daemon({.config = kAccountedCluster});
  const std::string id = daemon.submit(
      Words{"--queue", "a", "--cores", "0.5", "--memory", "2GiB", "--resources", "licence=3"} +
      shell("echo up; " + until("go")));
  daemon.await_lines(id, 1);
  EXPECT_GT(daemon.json({"usage"}).at(0)["core_hours"], 0);
  daemon.files.write("go", "");
  const Json task = daemon.finish(id)["tasks"][0];
  const double hours = (task["ended_at"].get<double>() - task["started_at"].get<double>()) / 3600;

  daemon.files.write("config.toml", std::string(kAccountedCluster) + "[history]\nkeep = '1s'");
  daemon.stop(SIGKILL);
  daemon.start();
  ASSERT_TRUE(eventually([&] { return daemon.json({"jobs", "--all"}).empty(); }));
  const Json row = daemon.json({"usage", "--since", "yesterday", "--by", "queue"}).at(0);
  EXPECT_EQ(row["queue"], "a");
  EXPECT_FALSE(row.contains("user"));
  EXPECT_NEAR(row["core_hours"], 0.5 * hours, 1e-8);
  EXPECT_NEAR(row["memory_gib_hours"], 2 * hours, 1e-8);
  EXPECT_NEAR(row["resource_hours"]["licence"], 3 * hours, 1e-8);
  EXPECT_NEAR(row["cpu_hours"], task["cpu_seconds"].get<double>() / 3600, 1e-6);

  EXPECT_THAT(daemon.json({"usage", "--until", "3d"}), IsEmpty());
  EXPECT_THAT(daemon.json({"usage", "--queue", "b"}), IsEmpty());
  EXPECT_THAT(daemon.ok({"usage"}), HasSubstr("MEMORY GIB HOURS  LICENCE HOURS"));
  EXPECT_THAT(daemon.ok({"usage", "--csv", "--by", "queue"}),
              StartsWith("queue,core_hours,cpu_hours,memory_gib_hours,licence_hours\na,0."));
}

TEST(BudgetPreview, ChangesNothingAndForetellsWhatTheRateThenGives) {
  std::string config = kAccountedCluster;
  const Daemon daemon({.config = config.replace(config.find("1h"), 2, "1s")});
  const Json preview = ask_api(daemon, "GET /api/v1/budget/preview?queue=a&rate=165");
  EXPECT_EQ(preview["share_percent"], 75);
  EXPECT_EQ(preview["price"], 220);
  EXPECT_EQ(daemon.json({"budget", "show"})["queues"][0]["rate"], 45);
  EXPECT_THAT(daemon.json({"audit"}), IsEmpty());

  daemon.ok({"budget", "rate", "a", "165"});
  Json budget;
  ASSERT_TRUE(eventually([&] {
    budget = daemon.json({"budget", "show"});
    return budget["queues"][0]["effective_rate"] == preview["effective_rate"];
  }));
  EXPECT_EQ(budget["queues"][0]["share_percent"], preview["share_percent"]);
  EXPECT_EQ(budget["price"], preview["price"]);

  for (const auto& [query, code] :
       std::vector<std::pair<std::string, std::string>>{{"queue=a&rate=-1", "invalid"},
                                                        {"queue=a", "invalid"},
                                                        {"queue=c&rate=1", "not_found"}}) {
    EXPECT_EQ(ask_api(daemon, "GET /api/v1/budget/preview?" + query)["error"]["code"], code);
  }
}

TEST(RecentUse, IsShownAndSurvivesACrashAndAStop) {
  Daemon daemon({.config = "queue = [{ path = 'a' }, { path = 'b' }]\n[local]\nmemory = '4GiB'"});
  EXPECT_EQ(daemon.ok({"usage", "--recent"}), "no recent use\n");
  const auto seconds_of_a = [&] {
    return 3600 * daemon.json({"queues"})[1]["used_cluster_hours"].get<double>();
  };
  daemon.ok({"node", "drain", daemon.json({"nodes"})[0]["name"]});
  for (const char* const queue : {"a", "a", "b"}) {
    daemon.submit({"--queue", queue, "--memory", "4GiB", "--", "sleep", "1000"});
  }
  daemon.ok({"node", "resume", daemon.json({"nodes"})[0]["name"]});
  ASSERT_TRUE(eventually([&] { return seconds_of_a() > 3; }));
  EXPECT_THAT(daemon.ok({"queues"}), HasSubstr(" 200% "));

  const double before_crash = seconds_of_a();
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_GE(seconds_of_a(), before_crash);
  daemon.ok({"cancel", "1"});
  ASSERT_TRUE(eventually([&] { return daemon.state("3") == "running"; }));
  daemon.ok({"cancel", "2"});

  const double before_stop = seconds_of_a();
  daemon.stop();
  daemon.start();
  EXPECT_NEAR(seconds_of_a(), before_stop, 0.01);
  const Json rows = daemon.json({"usage", "--recent", "--queue", "a"});
  ASSERT_THAT(rows, SizeIs(2));
  EXPECT_EQ(rows[0]["user"], nullptr);
  EXPECT_NEAR(3600 * rows[1]["used_cluster_hours"].get<double>(), before_stop, 0.01);
  EXPECT_THAT(daemon.ok({"usage", "--recent", "--csv"}), HasSubstr("seconds\nroot,,0.00"));
  EXPECT_THAT(daemon.cli({"usage", "--recent", "--since", "7d"}).err, HasSubstr("--since"));
}

TEST(RecentUse, OfAnotherUserIsShownOnlyToAnAdministrator) {
  REQUIRE_ROOT();
  const Daemon daemon;
  for (const User& user : {ann(), bob()}) daemon.submit({"--", "sleep", "1000"}, user);
  // The top queue and the leaf come first.
  EXPECT_THAT(daemon.json({"usage", "--recent"}), SizeIs(4));
  const Json rows = must(parse_json(daemon.ok({"usage", "--recent", "--json"}, ann())));
  ASSERT_THAT(rows, SizeIs(3));
  EXPECT_EQ(rows[2]["user"], daemon.show("1")["user"]);
}

}  // namespace heddle::testing
