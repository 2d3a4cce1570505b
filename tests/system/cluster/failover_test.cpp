// Two managers on real etcd.

#include "support/etcd.h"
#include "system/cluster/cluster_test.h"

namespace heddle::testing {
namespace {

struct ManagerPair {
  Etcd etcd;
  // Long enough for a loaded machine to keep.
  std::string config = etcd.config() + "\nlease = '6s'\n";
  Daemon first = start_manager(config);
  Daemon second = start_manager(config);
};

bool takes_role(const Daemon& manager, const std::string& role) {
  return eventually([&] { return manager.json({"status"})["role"] == role; });
}

bool knows_managers(const Daemon& agent, std::size_t count) {
  return eventually([&] {
    return must(parse_json(must(read_file(agent.dir() + "/agent/membership.json"))))["managers"]
               .size() == count;
  });
}

}  // namespace

TEST(FailOver, AStandbyServesClientsAndSendsAgentsToTheLeader) {
  const ManagerPair managers;
  const Json status = managers.second.json({"status"});
  EXPECT_EQ(status["role"], "standby");
  EXPECT_EQ(status["leader"], managers.first.json({"status"})["endpoints"]["agents"]);
  EXPECT_EQ(status["managers"].size(), 2);

  const Daemon agent = start_agent(managers.second, "n1");
  EXPECT_EQ(managers.second.ok(Words{"run"} + shell("echo through")), "through\n");
  EXPECT_EQ(managers.first.json({"jobs", "--all"}).size(), 1);
}

TEST(FailOver, TheNextLeaderRemembersRecentUse) {
  ManagerPair managers;
  const Daemon agent = start_agent(managers.first, "n1");
  managers.first.submit({"--memory", "8GiB", "--", "sleep", "1000"});
  const auto seconds_used = [](const Daemon& manager) {
    return 3600 * manager.json({"queues"})[0]["used_cluster_hours"].get<double>();
  };
  ASSERT_TRUE(eventually([&] { return seconds_used(managers.first) > 3; }));
  managers.first.stop(SIGKILL);
  ASSERT_TRUE(takes_role(managers.second, "leader"));
  EXPECT_GT(seconds_used(managers.second), 3);
}

TEST(FailOver, WorkGoesOnWhenTheLeaderIsKilled) {
  ManagerPair managers;
  const Daemon agent = start_agent(managers.first, "n1", "max_tasks = 1");
  ASSERT_TRUE(knows_managers(agent, 2));
  const std::string go = managers.first.files / "go";
  Child follower(managers.second.command(Words{"run", "--fence"} +
                                         shell("echo one; " + until(go) + "; echo two")));
  ASSERT_TRUE(eventually([&] { return follower.out() == "one\n"; }));
  const std::string waiting = managers.first.submit({"--", "true"});

  managers.first.stop(SIGKILL);
  ASSERT_TRUE(takes_role(managers.second, "leader"));
  managers.first.files.write("go", "");
  const Finished followed = follower.wait();
  EXPECT_EQ(followed.status, 0);
  EXPECT_EQ(followed.out, "one\ntwo\n");
  EXPECT_EQ(managers.second.finish(waiting)["state"], "succeeded");

  managers.first.start();
  EXPECT_EQ(managers.first.json({"status"})["role"], "standby");
}

TEST(FailOver, AFrozenLeaderThawsIntoAStandbyAndCanLeadAgain) {
  ManagerPair managers;
  const Daemon agent = start_agent(managers.first, "n1");
  ASSERT_TRUE(knows_managers(agent, 2));
  const std::string before = managers.first.submit(shell("echo up; " + until("go")));
  managers.first.await_lines(before, 1);

  managers.first.process().signal(SIGSTOP);
  ASSERT_TRUE(takes_role(managers.second, "leader"));
  const std::string during =
      managers.second.submit(shell("echo up; " + until(managers.first.files / "go")));
  managers.second.await_lines(during, 1);
  managers.first.process().signal(SIGCONT);
  ASSERT_TRUE(takes_role(managers.first, "standby"));

  EXPECT_EQ(managers.second.stop().status, 0);
  ASSERT_TRUE(takes_role(managers.first, "leader"));
  managers.first.files.write("go", "");
  for (const std::string& job : {before, during}) {
    const Json task = managers.first.finish(job)["tasks"][0];
    EXPECT_EQ(task["state"], "succeeded");
    EXPECT_EQ(task["attempt"], 1);
  }
}

TEST(FailOver, ManagersWaitOutAnOutageOfEtcd) {
  ManagerPair managers;
  const Daemon agent = start_agent(managers.first, "n1");
  const std::string job = managers.first.submit(shell("echo up; " + until("go")));
  managers.first.await_lines(job, 1);
  managers.etcd.stop();
  ASSERT_TRUE(takes_role(managers.first, "standby"));

  managers.etcd.start();
  ASSERT_TRUE(eventually([&] { return managers.first.cli({"jobs"}).status == 0; }));
  managers.first.files.write("go", "");
  EXPECT_EQ(managers.first.finish(job)["tasks"][0]["attempt"], 1);
}

}  // namespace heddle::testing
