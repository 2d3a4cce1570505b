// A manager and agents as real processes: work across nodes, and what happens to nodes.

#include "system/cluster/cluster_test.h"

namespace heddle::testing {
namespace {

constexpr const char* kShortTimeout = "[cluster]\nnode_timeout = '10s'";

// Each attempt adds its process id to the file "pids", and waits for the file "go".
Words noting_pid() { return shell("echo $$ >> pids; exec " + until("go")); }

std::vector<pid_t> await_pids(const Daemon& manager, std::size_t count) {
  EXPECT_TRUE(eventually([&] {
    return std::cmp_greater_equal(std::ranges::count(manager.files.read("pids"), '\n'), count);
  }));
  const std::string lines = manager.files.read("pids");
  std::vector<pid_t> pids;
  for (const std::string_view line : split(lines, '\n')) pids.push_back(to_pid(line));
  return pids;
}

}  // namespace

TEST(Nodes, AGangSpansNodesAndItsOutputComesFromEach) {
  const Daemon manager = start_manager();
  const Daemon one = start_agent(manager, "n1");
  const Daemon two = start_agent(manager, "n2");
  const Finished done =
      manager.cli(Words{"run", "--gang", "--count", "2", "--spread", "node"} +
                  shell("echo $RANK $HEDDLE_PEERS $MASTER_ADDR; echo e$RANK >&2"));
  EXPECT_EQ(done.status, 0);
  EXPECT_THAT(split(done.out, '\n'),
              UnorderedElementsAre("0 n1,n2 127.0.0.1", "1 n1,n2 127.0.0.1"));
  EXPECT_THAT(split(done.err, '\n'), UnorderedElementsAre("e0", "e1"));
}

TEST(Nodes, LongAndBinaryOutputArrivesWhole) {
  const Daemon manager = start_manager();
  const Daemon agent = start_agent(manager, "n1");
  const std::string job = manager.submit(shell("head -c 1500000 /dev/urandom | tee copy"));
  manager.finish(job);
  EXPECT_TRUE(manager.ok({"logs", job}) == manager.files.read("copy"));
}

TEST(Nodes, LogsOnANodeThatIsAwayAreSaidToBeMissing) {
  const Daemon manager = start_manager();
  Daemon agent = start_agent(manager, "n1");
  const std::string job = manager.submit(shell("echo kept"));
  manager.finish(job);
  agent.stop();
  ASSERT_TRUE(becomes(manager, "n1", "lost"));
  const Finished away = manager.cli({"logs", job});
  EXPECT_EQ(away.status, 2);
  EXPECT_THAT(away.err, HasSubstr("node n1 cannot be reached"));
  agent.start();
  EXPECT_EQ(manager.ok({"logs", job}), "kept\n");
}

TEST(Nodes, ATaskReportsThroughItsAgentForItsOwnNodeOnly) {
  const Daemon manager = start_manager();
  const Daemon one = start_agent(manager, "n1");
  const std::string job = manager.submit(
      shell(built("heddle") + " task cost 7; echo $HEDDLE_ATTEMPT_ID; " + until("go")));
  const std::string attempt = manager.await_lines(job, 1)[0];
  EXPECT_EQ(first_task(manager, job)["preempt_cost"], 7);
  EXPECT_TRUE(eventually([&] { return first_task(manager, job)["used_memory_mib"] > 0; }));

  const Daemon two = start_agent(manager, "n2");
  const Finished done =
      run(two.command({"task", "cost", "9"}), {.env = {{"HEDDLE_ATTEMPT_ID", attempt}}});
  EXPECT_THAT(done.err, HasSubstr("not about a task that runs on 'n2'"));
  EXPECT_EQ(first_task(manager, job)["preempt_cost"], 7);
}

TEST(Nodes, TasksOutliveBothTheManagerAndTheAgent) {
  Daemon manager = start_manager();
  Daemon agent = start_agent(manager, "n1");
  const std::string job =
      manager.submit(shell("echo $$ >> pids; " + until("go") + "; echo late; exit 7"));
  const pid_t task = await_pids(manager, 1).at(0);
  manager.stop(SIGKILL);
  agent.stop(SIGKILL);
  manager.files.write("go", "");
  ASSERT_TRUE(eventually([&] { return !is_alive(task); }));

  agent.launch();
  manager.start();
  const Json task_shown = manager.finish(job)["tasks"][0];
  EXPECT_EQ(task_shown["exit_code"], 7);
  EXPECT_EQ(task_shown["attempt"], 1);
  EXPECT_EQ(manager.ok({"logs", job}), "late\n");
}

TEST(Nodes, ALostNodesTaskStartsElsewhereAndItsOldAttemptDiesOnReturn) {
  const Daemon manager = start_manager(kShortTimeout);
  const Daemon one = start_agent(manager, "n1");
  const std::string job = manager.submit(noting_pid());
  await_pids(manager, 1);
  const Daemon two = start_agent(manager, "n2");
  one.process().signal(SIGSTOP);

  const std::vector<pid_t> pids = await_pids(manager, 2);
  EXPECT_EQ(manager.node_state("n1"), "lost");
  EXPECT_TRUE(is_alive(pids.at(0)));
  EXPECT_EQ(first_task(manager, job)["earlier_attempts"][0]["reason"], "node_lost");
  one.process().signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return !is_alive(pids[0]); }));
  EXPECT_TRUE(becomes(manager, "n1", "ready"));
  EXPECT_TRUE(is_alive(pids.at(1)));
  manager.files.write("go", "");
  EXPECT_EQ(manager.finish(job)["state"], "succeeded");
}

TEST(Nodes, AFencedTaskIsDeadBeforeItsNextAttemptEvenIfItsAgentIs) {
  const Daemon manager = start_manager(kShortTimeout);
  Daemon one = start_agent(manager, "n1");
  // It ignores its notice, and a later attempt fails if the lock is still held.
  const std::string job = manager.submit(
      Words{"--fence"} +
      shell("trap '' TERM; exec 9>lock; flock -n 9 || exit 1; echo $$ >> pids; " + until("go")));
  await_pids(manager, 1);
  const Daemon two = start_agent(manager, "n2");
  one.stop(SIGKILL);

  ASSERT_TRUE(eventually([&] { return first_task(manager, job)["attempt"] == 2; }));
  manager.files.write("go", "");
  EXPECT_EQ(manager.finish(job)["state"], "succeeded");
}

TEST(Nodes, AManagerOutageStopsOnlyFencedTasks) {
  Daemon manager = start_manager(kShortTimeout);
  const Daemon agent = start_agent(manager, "n1");
  const std::string plain = manager.submit(noting_pid());
  await_pids(manager, 1);
  const std::string fenced = manager.submit(Words{"--fence"} + noting_pid());
  const std::vector<pid_t> pids = await_pids(manager, 2);
  manager.stop(SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_alive(pids.at(1)); }));
  EXPECT_TRUE(is_alive(pids[0]));

  manager.start();
  await_pids(manager, 3);
  manager.files.write("go", "");
  EXPECT_EQ(manager.finish(plain)["tasks"][0]["attempt"], 1);
  const Json again = manager.finish(fenced)["tasks"][0];
  EXPECT_EQ(again["state"], "succeeded");
  EXPECT_THAT(again["earlier_attempts"][0]["message"], HasSubstr("fenced"));
}

TEST(Nodes, ADrainWaitsForTasksUntilItsDeadline) {
  Daemon manager = start_manager();
  const Daemon one = start_agent(manager, "n1");
  const std::string job = manager.submit(noting_pid());
  const pid_t first = await_pids(manager, 1).at(0);
  EXPECT_THAT(manager.ok({"node", "drain", "n1"}), HasSubstr("1 task left"));
  const Daemon two = start_agent(manager, "n2");
  manager.stop(SIGKILL);
  manager.start();
  ASSERT_TRUE(becomes(manager, "n1", "draining"));
  EXPECT_EQ(manager.finish(manager.submit({"--", "true"}))["tasks"][0]["node"], "n2");
  EXPECT_TRUE(is_alive(first));

  manager.ok({"node", "drain", "n1", "--deadline", "100ms"});
  await_pids(manager, 2);
  EXPECT_FALSE(is_alive(first));
  EXPECT_EQ(first_task(manager, job)["node"], "n2");
  EXPECT_EQ(manager.node_state("n1"), "drained");
  EXPECT_THAT(manager.ok({"node", "resume", "n1"}), HasSubstr("ready"));
  EXPECT_THAT(manager.cli({"node", "drain", "n9"}).err, HasSubstr("no node 'n9'"));
}

TEST(Nodes, OnlyAnAdministratorMayDrain) {
  REQUIRE_ROOT();
  const Daemon daemon({.config = "[local]\nname = 'n1'"});
  EXPECT_THAT(daemon.cli({"node", "drain", "n1"}, ann()).err, HasSubstr("only root"));
  EXPECT_THAT(daemon.ok({"node", "drain", "n1"}), HasSubstr("drained"));
}

TEST(Nodes, AHealthScriptKeepsNewTasksOff) {
  const Scratch files;
  files.write("verdict", "ERROR fan 2 has stopped\n");
  const Daemon manager = start_manager();
  const Daemon agent = start_agent(
      manager, "n1",
      compose("health_script = ['cat', '{}']\nhealth_interval = '100ms'", files / "verdict"));
  EXPECT_THAT(manager.ok({"nodes"}),
              HasSubstr("n1 is unhealthy: the health script says: ERROR fan 2"));
  const std::string job = manager.submit({"--", "true"});
  EXPECT_EQ(manager.state(job), "pending");

  ::unlink((files / "verdict").c_str());
  EXPECT_TRUE(
      eventually([&] { return manager.ok({"nodes"}).find("status 1") != std::string::npos; }));
  files.write("verdict", "fine\n");
  EXPECT_EQ(manager.finish(job)["state"], "succeeded");
}

TEST(Nodes, ALowDiskKeepsNewTasksOff) {
  const Daemon manager = start_manager();
  const Daemon agent = start_agent(manager, "n1", "min_free_disk = '500TiB'");
  EXPECT_THAT(manager.ok({"nodes"}), AllOf(HasSubstr("unhealthy"), HasSubstr("min_free_disk")));
}

TEST(Nodes, ANodeOnWhichEverythingFailsIsSetAside) {
  const Daemon manager = start_manager();
  const Daemon good = start_agent(manager, "good", "max_tasks = 2");
  const Daemon bad = start_agent(manager, "bad", "max_tasks = 2");
  const std::string job =
      manager.submit(Words{"--count", "100", "--retries", "100", "--memory", "16MiB"} +
                     shell("test $HEDDLE_DIR = " + good.dir()));
  EXPECT_EQ(manager.finish(job)["state"], "succeeded");
  EXPECT_EQ(manager.node_state("bad"), "set_aside");
  EXPECT_EQ(manager.node_state("good"), "ready");
}

TEST(Nodes, AnAgentThatIsStoppedHandsItsTasksOnAndLeavesNothing) {
  const Daemon manager = start_manager();
  Daemon one = start_agent(manager, "n1");
  const std::string job = manager.submit(noting_pid());
  const pid_t first = await_pids(manager, 1).at(0);
  const Daemon two = start_agent(manager, "n2");
  EXPECT_EQ(one.stop().status, 0);
  EXPECT_FALSE(is_alive(first));
  EXPECT_THAT(one.cgroups(), IsEmpty());
  await_pids(manager, 2);
  EXPECT_EQ(first_task(manager, job)["node"], "n2");
}

TEST(Nodes, AnAgentIsUpgradedUnderItsTasks) {
  const Daemon manager = start_manager();
  Daemon agent = start_agent(manager, "n1", "", {"--keep-tasks"});
  const std::string job = manager.submit(Words{"--fence"} + noting_pid());
  await_pids(manager, 1);
  agent.stop();
  agent.start();
  manager.files.write("go", "");
  EXPECT_EQ(manager.finish(job)["tasks"][0]["attempt"], 1);
}

}  // namespace heddle::testing
