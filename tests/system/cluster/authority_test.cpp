// The cluster's authority: what it may vouch for, and how it is replaced under running jobs.

#include "net/tls/certificates.h"
#include "os/event_loop.h"
#include "support/etcd.h"
#include "system/browser.h"
#include "system/cluster/cluster_test.h"

namespace heddle::testing {
namespace {

Finished list_jobs_with(const Daemon& manager, const std::string& token) {
  const std::string url = manager.json({"status"})["endpoints"]["https"];
  return run({built("heddle"), "jobs"},
             {.env = {{"HEDDLE_MANAGER", url}, {"HEDDLE_TOKEN", token}}});
}

// What curl gets from the manager under that name, if it trusts this authority alone. 0 if nothing.
int health_as(const Daemon& manager, const std::string& authority,
              const std::string& name = "localhost") {
  const std::string url = manager.json({"status"})["endpoints"]["https"];
  const Words flags{"--cacert", manager.files.write("trusted.pem", authority), "--connect-to",
                    "::" + url.substr(url.rfind('/') + 1)};
  return Browser("https://" + name, {}, flags).get("/health").status;
}

bool all_nodes_renew(const Daemon& manager) {
  return eventually([&] { return manager.json({"authority"})["nodes_behind"].empty(); });
}

// Waits until the agent has heard of the leader's last change, so that it has connected since.
bool trusts_only(const Daemon& agent, const std::string& authority) {
  return eventually([&] {
    const Json kept = must(parse_json(must(read_file(agent.dir() + "/agent/membership.json"))));
    return kept["authority"] == authority && kept.value("former_authorities", Json()).empty();
  });
}

}  // namespace

TEST(Authority, LastsFiveYearsAndVouchesOnlyForItsManagers) {
  const Daemon manager = start_manager("[manager]\nnames = ['head.example', '192.0.2.7']");
  const std::string authority = manager.ok({"authority"});
  const tls::Certificate facts = must(tls::read_certificate(authority));
  EXPECT_EQ(facts.expires - facts.issued, std::chrono::days(5 * 365));
  for (const char* const name :
       {"localhost", "127.0.0.1", "head.example", "192.0.2.7", "manager.heddle.invalid"}) {
    EXPECT_EQ(health_as(manager, authority, name), 200) << name;
  }
}

TEST(Authority, KeyCannotBeUsedToPoseAsAnotherSite) {
  const Scratch files;
  const tls::Identity authority =
      must(tls::make_authority(wall_time(), {.hosts = {"head.example", "2001:db8::1"}}));
  const auto verdict_on = [&](const std::string& host) {
    const tls::Identity made = must(tls::make_manager_identity(authority, {host}, wall_time()));
    const Finished verified =
        run({"openssl", "verify", "-CAfile", files.write("ca.pem", authority.certificate),
             files.write("leaf.pem", made.certificate)});
    EXPECT_EQ(tls::may_vouch_for(authority.certificate, host), verified.status == 0) << host;
    return verified.out + verified.err;
  };
  for (const char* const host : {"HEAD.example", "127.0.0.9", "2001:db8::1"}) {
    EXPECT_THAT(verdict_on(host), HasSubstr("OK"));
  }
  for (const char* const host : {"bank.example", "ahead.example", "192.0.2.1", "2001:db8::2"}) {
    EXPECT_THAT(verdict_on(host), HasSubstr("permitted subtree violation"));
  }
}

TEST(Authority, RotationCarriesJobsAgentsAndTokensAcross) {
  Daemon manager = start_manager();
  Daemon agent = start_agent(manager, "n1");
  const std::string old_authority = manager.ok({"authority"});
  const std::string old_token = manager.ok({"token", "create"});
  const std::string job = manager.submit(shell("echo started; " + until(manager.files / "go")));
  manager.await_lines(job, 1);

  EXPECT_THAT(manager.cli({"authority", "retire"}).err, HasSubstr("no former authority"));
  manager.ok({"authority", "rotate"});
  manager.ok({"authority", "rotate", "--overlap", "1h"});
  const std::string authority = manager.ok({"authority"});
  ASSERT_NE(authority, old_authority);
  ASSERT_TRUE(all_nodes_renew(manager));
  manager.stop(SIGKILL);
  manager.start();
  const std::string token = manager.ok({"token", "create"});
  for (const std::string& either : {old_token, token}) {
    EXPECT_EQ(list_jobs_with(manager, either).status, 0);
  }
  for (const std::string& either : {old_authority, authority}) {
    EXPECT_EQ(health_as(manager, either), 200);
  }

  ASSERT_TRUE(all_nodes_renew(manager));
  manager.ok({"authority", "retire"});
  ASSERT_TRUE(trusts_only(agent, authority));
  EXPECT_EQ(health_as(manager, old_authority), 0);
  EXPECT_THAT(list_jobs_with(manager, old_token).err,
              HasSubstr("before the authority was changed"));
  EXPECT_EQ(list_jobs_with(manager, token).status, 0);
  EXPECT_EQ(manager.json({"token", "list"}).size(), 1U);

  // Its command line still has the join token of the first authority.
  agent.stop(SIGKILL);
  agent.start();
  manager.files.write("go", "");
  EXPECT_EQ(manager.finish(job)["state"], "succeeded");
  EXPECT_EQ(first_task(manager, job)["attempt"], 1);
  EXPECT_EQ(manager.json({"audit", "--action", "authority"}).size(), 3U);
}

TEST(Authority, RetiringWaitsForANodeThatIsAwayUnlessForced) {
  const Daemon manager = start_manager();
  Daemon back = start_agent(manager, "back");
  Daemon late = start_agent(manager, "late");
  back.stop();
  late.stop();
  manager.ok({"authority", "rotate"});
  EXPECT_THAT(manager.cli({"authority", "retire"}).err, HasSubstr("'back, late'"));
  back.start();
  ASSERT_TRUE(
      eventually([&] { return manager.json({"authority"})["nodes_behind"] == Json{"late"}; }));

  manager.ok({"authority", "retire", "--force"});
  ASSERT_TRUE(trusts_only(back, manager.ok({"authority"})));
  late.launch();
  EXPECT_EQ(late.process().wait().status, 2);
  const Daemon again(
      {.config = "", .dir = late.dir(), .flags = manager.join_flags("late"), .role = "agent"});
  EXPECT_TRUE(becomes(manager, "late", "ready"));
}

TEST(Authority, StandbyFollowsARotationAndLeadsWithIt) {
  const Etcd etcd;
  const std::string config = etcd.config() + "\nlease = '6s'\n";
  Daemon leader = start_manager(config);
  const Daemon standby = start_manager(config + "[manager]\naddress = 'localhost'");
  const Daemon agent = start_agent(leader, "n1");
  const std::string old_token = leader.ok({"token", "create"});
  const std::string job = leader.submit(shell("echo started; " + until(leader.files / "go")));
  leader.await_lines(job, 1);

  standby.ok({"authority", "rotate"});
  const std::string authority = leader.ok({"authority"});
  ASSERT_TRUE(eventually([&] { return health_as(standby, authority) == 200; }));
  EXPECT_EQ(list_jobs_with(standby, old_token).status, 0);
  ASSERT_TRUE(all_nodes_renew(standby));
  standby.ok({"authority", "retire"});
  ASSERT_TRUE(trusts_only(agent, authority));

  leader.stop();
  leader.files.write("go", "");
  EXPECT_EQ(standby.finish(job)["state"], "succeeded");
  EXPECT_EQ(first_task(standby, job)["attempt"], 1);
  EXPECT_EQ(standby.ok({"authority"}), authority);
}

TEST(Authority, IsReplacedByItselfBeforeItEnds) {
  const Daemon manager = start_manager("[manager]\nauthority_lifetime = '20s'");
  const std::string first = manager.ok({"authority"});
  const Daemon agent = start_agent(manager, "n1");
  ASSERT_TRUE(
      eventually([&] { return !manager.json({"audit", "--action", "authority.retire"}).empty(); }));
  EXPECT_NE(manager.ok({"authority"}), first);
  EXPECT_EQ(manager.ok({"run", "--", "echo", "on"}), "on\n");
}

TEST(Authority, OnlyAdministratorsChangeIt) {
  REQUIRE_ROOT();
  const Daemon manager = start_manager();
  for (const char* const action : {"rotate", "retire"}) {
    EXPECT_THAT(manager.cli({"authority", action}, ann()).err,
                HasSubstr("only root and the daemon's"));
  }
  EXPECT_THAT(manager.cli({"authority", "--force"}).err, HasSubstr("`retire [--force]`"));
  EXPECT_THAT(manager.cli({"authority", "rotate", "--overlap", "soon"}).err, HasSubstr("overlap"));
}

}  // namespace heddle::testing
