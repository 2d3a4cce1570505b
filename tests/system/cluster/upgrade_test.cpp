// Upgrades from a real release, named by HEDDLE_RELEASE, while its tasks run.

#include <cstdlib>

#include "system/cluster/cluster_test.h"

namespace heddle::testing {

class Upgrade : public ::testing::Test {
 protected:
  void SetUp() override {
    const char* const program = std::getenv("HEDDLE_RELEASE");
    if (program == nullptr) {
      GTEST_SKIP() << "set HEDDLE_RELEASE to a release's heddle, as scripts/build-release makes it";
    }
    release = program;
  }

  void start_tasks(const Daemon& manager) {
    const auto start = [&](const std::string& rest) {
      return manager.submit(shell("trap 'echo notice; exit' TERM; echo $PPID; " + rest));
    };
    ends_between = start(until("between") + "; echo unseen; exit 7");
    ends_after = start(until("after") + "; echo late; echo aside >&2; exit 5");
    endless = start("while :; do sleep 0.1; done");
    for (const std::string& job : {ends_between, ends_after, endless}) {
      supervisors[job] = manager.await_lines(job, 1)[0];
    }
  }

  // `node` has --keep-tasks.
  void upgrade_node(const Daemon& manager, Daemon& node) {
    ASSERT_EQ(node.stop().status, 0);
    manager.files.write("between", "");
    ASSERT_TRUE(eventually([&] { return !is_alive(to_pid(supervisors[ends_between])); }));
    node.start_upgraded();
  }

  void expect_tasks_taken_over(const Daemon& manager) {
    const auto expect_end = [&](const std::string& job, int exit_code, const std::string& last) {
      const Json task = manager.finish(job)["tasks"][0];
      EXPECT_EQ(task["attempt"], 1);
      EXPECT_EQ(task["exit_code"], exit_code);
      EXPECT_EQ(manager.ok({"logs", job}), compose("{}\n{}\n", supervisors[job], last));
    };
    expect_end(ends_between, 7, "unseen");

    EXPECT_EQ(manager.state(ends_after), "running");
    manager.files.write("after", "");
    expect_end(ends_after, 5, "late");
    EXPECT_THAT(manager.cli({"logs", ends_after}).err, ::testing::StartsWith("aside\n"));

    manager.ok({"cancel", endless});
    EXPECT_EQ(manager.state(endless), "cancelled");
    EXPECT_THAT(manager.ok({"logs", endless}), HasSubstr("notice"));
    EXPECT_TRUE(eventually([&] { return !is_alive(to_pid(supervisors[endless])); }));

    EXPECT_EQ(manager.ok({"run", "--", "echo", "new"}), "new\n");
  }

  std::string release;
  std::string ends_between;
  std::string ends_after;
  std::string endless;
  std::map<std::string, std::string> supervisors;  // Pids, by job.
};

TEST_F(Upgrade, UpTakesOverTheReleasesTasksAndCgroups) {
  Words cgroups;
  {
    Daemon daemon({.flags = {"--keep-tasks"}, .release = release});
    start_tasks(daemon);
    cgroups = daemon.cgroups();
    upgrade_node(daemon, daemon);
    expect_tasks_taken_over(daemon);
  }
  for (const std::string& folder : cgroups) EXPECT_FALSE(exists(folder)) << folder;
}

// In the order that docs/operations.md gives.
TEST_F(Upgrade, ManagerServesTheReleasesAgentAndThenAnAgentTakesOverItsTasks) {
  Daemon manager({.config = "", .role = "manager", .release = release});
  Daemon agent({.flags = manager.join_flags("n1") + Words{"--keep-tasks"},
                .role = "agent",
                .release = release});
  start_tasks(manager);

  manager.stop();
  manager.start_upgraded();
  ASSERT_TRUE(becomes(manager, "n1", "ready"));
  EXPECT_EQ(manager.ok({"run", "--", "echo", "mixed"}), "mixed\n");

  upgrade_node(manager, agent);
  expect_tasks_taken_over(manager);
}

TEST_F(Upgrade, TheReleasesAuthorityIsReplacedUnderItsAgentAndItsTasks) {
  Daemon manager({.config = "", .role = "manager", .release = release});
  Daemon agent({.flags = manager.join_flags("n1") + Words{"--keep-tasks"},
                .role = "agent",
                .release = release});
  start_tasks(manager);
  manager.stop();
  manager.start_upgraded();
  manager.ok({"authority", "rotate"});
  // The release's client and agent know nothing of rotation, and follow the certificates.
  const Environment login{{"HEDDLE_MANAGER", manager.json({"status"})["endpoints"]["https"]},
                          {"HEDDLE_TOKEN", manager.ok({"token", "create"})}};
  EXPECT_TRUE(eventually([&] { return run({release, "jobs"}, {.env = login}).status == 0; }));
  EXPECT_EQ(manager.ok({"run", "--", "echo", "mixed"}), "mixed\n");
  EXPECT_THAT(manager.cli({"authority", "retire"}).err, HasSubstr("would be shut out"));

  upgrade_node(manager, agent);
  ASSERT_TRUE(eventually([&] { return manager.cli({"authority", "retire"}).status == 0; }));
  expect_tasks_taken_over(manager);
}

}  // namespace heddle::testing
