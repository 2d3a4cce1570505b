// What becomes of tasks whose node's lease ends.

#include "os/process_state.h"
#include "support/relatives.h"
#include "system/cluster/cluster_test.h"

namespace heddle::testing {

class NodeLease : public ::testing::Test {
 protected:
  // Starts a task with two children, one of them in a session of its own. Returns all three ids.
  std::vector<pid_t> start_family(const Words& flags = {}) {
    job = manager.submit(
        flags + shell(compose("{0} & near=$!; setsid {0} & echo $$ $near $!; wait", until("go"))));
    const std::string line = manager.await_lines(job, 1).at(0);
    std::vector<pid_t> pids;
    for (const std::string_view word : split(line, ' ')) pids.push_back(to_pid(word));
    EXPECT_TRUE(eventually([&] { return ::getsid(pids.at(2)) == pids[2]; }));
    return pids;
  }

  static bool all_become(const std::vector<pid_t>& pids, const std::function<bool(pid_t)>& test) {
    return eventually([&] { return std::ranges::all_of(pids, test); });
  }
  static bool is_gone(pid_t pid) { return !is_alive(pid); }
  static bool runs(pid_t pid) { return is_alive(pid) && !is_process_stopped(pid); }

  [[nodiscard]] pid_t guard() const { return child_named(agent.process().pid(), "lease-guard"); }

  Daemon manager = start_manager("[cluster]\nnode_timeout = '10s'");
  Daemon agent = start_agent(manager, "n1");
  std::string job;
};

TEST_F(NodeLease, ATaskIsFrozenInAnOutageAndThawedUnlessItChoseToRunOn) {
  const std::vector<pid_t> unfenced = start_family({"--fence=false"});
  EXPECT_EQ(manager.show(job)["at_lease_end"], "run_on");
  const std::vector<pid_t> pids = start_family();
  ::kill(pids[1], SIGSTOP);  // Its owner's doing, which the thaw must not undo.
  manager.stop(SIGKILL);
  ASSERT_TRUE(all_become(pids, is_process_stopped));
  EXPECT_TRUE(std::ranges::all_of(unfenced, runs));

  manager.start();
  EXPECT_TRUE(all_become({pids[0], pids[2]}, runs));
  EXPECT_TRUE(is_process_stopped(pids[1]));
  ::kill(pids[1], SIGCONT);
  manager.files.write("go", "");
  const Json task = manager.finish(job)["tasks"][0];
  EXPECT_EQ(task["state"], "succeeded");
  EXPECT_EQ(task["attempt"], 1);
}

TEST_F(NodeLease, ATaskThatStartsElsewhereIsFrozenByThenAndNeverRunsAgain) {
  const std::vector<pid_t> pids = start_family();
  const Daemon second = start_agent(manager, "n2");
  agent.process().signal(SIGSTOP);
  ::kill(parent_pid(pids[0]), SIGSTOP);  // The guard wakes the supervisor.
  ASSERT_TRUE(eventually([&] { return first_task(manager, job)["attempt"] == 2; }));
  EXPECT_TRUE(std::ranges::all_of(pids, is_process_stopped));

  agent.process().signal(SIGCONT);
  EXPECT_TRUE(all_become(pids, is_gone));
}

TEST_F(NodeLease, NothingOfAFencedTaskOutlivesItAfterItsAgentAndSupervisorsAreKilled) {
  REQUIRE_ENFORCED(agent, "memory limits");
  const std::vector<pid_t> pids = start_family({"--fence"});
  const pid_t watching = guard();
  const pid_t launcher = child_named(agent.process().pid(), "task-supervisor");
  agent.stop(SIGKILL);
  ::kill(parent_pid(pids[0]), SIGKILL);
  EXPECT_TRUE(eventually([&] { return is_gone(launcher); }));
  ASSERT_TRUE(becomes(manager, "n1", "lost"));
  EXPECT_TRUE(std::ranges::all_of(pids, is_gone));
  EXPECT_TRUE(all_become({watching}, is_gone));
}

TEST_F(NodeLease, ATasksProcessGroupDiesWithItsSupervisorEvenWithoutTheGuard) {
  const std::vector<pid_t> pids = start_family({"--fence"});
  agent.process().signal(SIGSTOP);
  ::kill(guard(), SIGKILL);
  ::kill(parent_pid(pids[0]), SIGKILL);
  EXPECT_TRUE(all_become({pids[0], pids[1]}, is_gone));
  agent.process().signal(SIGCONT);
  EXPECT_TRUE(is_alive(guard())) << "another takes its place";
  manager.files.write("go", "");
  EXPECT_EQ(manager.finish(job)["state"], "succeeded");
}

TEST_F(NodeLease, CancelFailsWhileASilentNodeMayHoldAProcess) {
  const std::vector<pid_t> pids = start_family();
  agent.stop(SIGKILL);
  ASSERT_TRUE(becomes(manager, "n1", "silent"));
  const Finished done = manager.cli({"cancel", job});
  EXPECT_EQ(done.status, 1);
  EXPECT_EQ(done.out, "");
  EXPECT_THAT(done.err,
              AllOf(HasSubstr("the silent node n1"), HasSubstr("may be left on node n1")));
  EXPECT_TRUE(std::ranges::all_of(pids, is_process_stopped));

  agent.start();
  EXPECT_TRUE(eventually([&] { return manager.cli({"cancel", job}).status == 0; }));
  EXPECT_TRUE(std::ranges::all_of(pids, is_gone));
}

TEST_F(NodeLease, ARemovedNodesAgentKillsItsFrozenTasksAndExits) {
  const std::vector<pid_t> pids = start_family();
  agent.process().signal(SIGSTOP);
  ASSERT_TRUE(becomes(manager, "n1", "lost"));
  manager.ok({"node", "remove", "n1"});
  agent.process().signal(SIGCONT);
  EXPECT_THAT(agent.process().wait().err, HasSubstr("was removed"));
  EXPECT_TRUE(std::ranges::all_of(pids, is_gone));
}

TEST(ReturningNode, GivesATaskItsGpusOnceTheStraysHaveLetGoOfThem) {
  const Daemon manager = start_manager("[cluster]\nnode_timeout = '10s'");
  Daemon agent({.config = "[local]\nmemory = '8GiB'\nresources = { gpu = 2 }",
                .flags = manager.join_flags("n1"),
                .role = "agent"});
  const std::string job = manager.submit(
      Words{"--resources", "gpu=2"} +
      shell("echo \"[$CUDA_VISIBLE_DEVICES]\"; [ $HEDDLE_ATTEMPT != 1 ] || exec sleep 1000"));
  const std::string first = manager.await_lines(job, 1).at(0);
  EXPECT_THAT(first, HasSubstr(","));
  agent.stop(SIGKILL);
  ASSERT_TRUE(becomes(manager, "n1", "lost"));
  agent.start();
  EXPECT_EQ(manager.finish(job)["tasks"][0]["attempt"], 2);
  EXPECT_THAT(manager.await_lines(job, 2), ElementsAre(first, first));
}

TEST(RemovedNode, KillsItsTasksWithoutWaitingForItsLeaseToEnd) {
  Daemon manager = start_manager("[cluster]\nnode_timeout = '1h'");
  Daemon agent = start_agent(manager, "n1");
  const std::string job = manager.submit(shell("echo $$; exec sleep 1000"));
  const pid_t task = to_pid(manager.await_lines(job, 1).at(0));
  agent.process().signal(SIGSTOP);
  manager.stop(SIGKILL);
  manager.start();
  EXPECT_TRUE(becomes(manager, "n1", "silent"));
  manager.ok({"node", "remove", "n1"});
  agent.process().signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return !is_alive(task); }));
}

}  // namespace heddle::testing
