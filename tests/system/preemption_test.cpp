// Notices, checkpoints and kills, with real processes.

#include "os/event_loop.h"
#include "system/system_test.h"

namespace heddle::testing {
namespace {

// Room for two tasks of the default size, all of which `prod` may take back at once.
constexpr const char* kGuaranteedProd = R"(
    queue = [{ path = "default" }, { path = "prod", min = "100%", preempt_after = "0s" }]
    [local]
    memory = "2GiB")";

Words whole_node() { return {"--memory", "2GiB"}; }

std::string submit_taker(const Daemon& daemon, const std::string& script = "true") {
  return daemon.submit(Words{"--queue", "prod"} + whole_node() + shell(script));
}

// Its first attempt says when it is ready and when it has had notice, and never leaves.
Words stubborn() {
  return shell(
      "[ $HEDDLE_ATTEMPT = 2 ] && exit; trap 'echo notice' TERM; echo ready; "
      "while :; do sleep 1; done");
}

double seconds_between(const Json& from, const Json& to) {
  return to.get<double>() - from.get<double>();
}

}  // namespace

TEST(Preempted, JobThatCheckpointsOnNoticeResumesWhereItStopped) {
  const Daemon daemon({.config = kGuaranteedProd});
  daemon.files.write("count.sh", R"sh(
      step=$(cat saved 2>/dev/null || echo 0)
      trap 'echo $step > saved; ./heddle task checkpointed; exit 1' USR1
      while [ $step -lt 6 ]; do
        step=$((step + 1))
        echo $step
        while [ $step = 3 ]; do sleep 1; done
      done)sh");
  Child follower(daemon.command(Words{"run", "--notice-signal", "USR1", "--grace", "2m"} +
                                whole_node() + Words{"--", "sh", "count.sh"}),
                 daemon.as());
  ASSERT_TRUE(eventually([&] { return follower.out() == "1\n2\n3\n"; }));
  submit_taker(daemon, until("go"));
  ASSERT_TRUE(eventually([&] { return daemon.state("2") == "running"; }));
  for (const char* const command : {"why", "show"}) {
    EXPECT_THAT(daemon.ok({command, "1"}),
                AllOf(HasSubstr("job 2 of queue 'prod'"), HasSubstr("guarantee")));
  }
  daemon.files.write("go", "");

  const Finished done = follower.wait();
  EXPECT_EQ(done.status, 0);
  EXPECT_EQ(done.out, "4\n5\n6\n");
  EXPECT_EQ(daemon.ok({"logs", "1"}), "1\n2\n3\n4\n5\n6\n");
  EXPECT_THAT(done.err,
              AllOf(HasSubstr("task main.0 was preempted"), HasSubstr("it will run again")));
  const Json job = daemon.show("1");
  const Json& first = job["tasks"][0]["earlier_attempts"][0];
  EXPECT_EQ(first["reason"], "preempted");
  EXPECT_EQ(first["exit_code"], 1);
  EXPECT_EQ(first["notice"]["ground"], "guarantee");
  EXPECT_EQ(job["preemptions"], 1);
  EXPECT_LE(job["lost_work_core_seconds"].get<double>(),
            seconds_between(first["checkpointed_at"], first["ended_at"]) + 0.1);
}

TEST(Preempted, VictimThatIgnoresTheNoticeGetsItsFullGraceEvenAcrossKill9) {
  for (const bool crashes : {false, true}) {
    Daemon daemon({.config = kGuaranteedProd});
    const std::string victim = daemon.submit(Words{"--grace", "3s"} + whole_node() + stubborn());
    daemon.await_lines(victim, 1);
    const std::string taker = submit_taker(daemon);
    daemon.await_lines(victim, 2);
    if (crashes) {
      daemon.stop(SIGKILL);
      daemon.start();
    }
    const Json job = daemon.finish(victim);
    EXPECT_EQ(job["state"], "succeeded");
    const Json& first = job["tasks"][0]["earlier_attempts"][0];
    EXPECT_EQ(first["reason"], "preempted");
    EXPECT_EQ(first["signal"], SIGKILL);
    EXPECT_NEAR(seconds_between(first["notice"]["given_at"], first["notice"]["kill_at"]), 3, 0.001);
    EXPECT_GE(first["ended_at"], first["notice"]["kill_at"]);
    EXPECT_GE(daemon.show(taker)["started_at"], first["ended_at"]);
    EXPECT_EQ(daemon.ok({"logs", victim}), "ready\nnotice\n");

    daemon.stop(SIGKILL);
    daemon.start();
    const Json queues = daemon.json({"queues"});
    for (const Json& queue : queues) {
      EXPECT_EQ(queue["preemptions"], queue["path"] == "prod" ? 0 : 1);
    }
    EXPECT_GE(queues[0]["lost_work_core_seconds"], 3);
  }
}

TEST(Preempted, KillIsCalledOffWhenTheNeedGoes) {
  const Daemon daemon({.config = kGuaranteedProd});
  const std::string victim = daemon.submit(Words{"--grace", "4s"} + whole_node() + stubborn());
  daemon.await_lines(victim, 1);
  daemon.ok({"cancel", submit_taker(daemon)});
  const Json task = daemon.show(victim)["tasks"][0];
  if (task["attempt"] != 1) GTEST_SKIP() << "the machine was too slow to cancel within the grace";
  EXPECT_EQ(task["notice"]["called_off"], true);

  const double overdue = task["notice"]["kill_at"].get<double>() + 1;
  ASSERT_TRUE(eventually([&] { return to_seconds(wall_time().time_since_epoch()) > overdue; }));
  EXPECT_THAT(daemon.ok({"show", victim}), HasSubstr("the kill was called off"));
  const Json job = daemon.show(victim);
  EXPECT_EQ(job["state"], "running");
  EXPECT_EQ(job["preemptions"], 0);
  EXPECT_THAT(daemon.await_lines(victim, 2), ElementsAre("ready", "notice"));
}

TEST(Preempted, ProgramKeepsItsGraceWhenTheNoticeEndsItsWrapper) {
  const Daemon daemon({.config = kGuaranteedProd});
  daemon.files.write("inner.sh",
                     "trap 'echo saving; " + until("go") +
                         "; echo saved; exit' TERM; echo ready; while :; do sleep 1; done");
  const std::string victim = daemon.submit(Words{"--grace", "2m"} + whole_node() +
                                           shell("[ $HEDDLE_ATTEMPT = 2 ] || sh inner.sh; true"));
  daemon.await_lines(victim, 1);
  submit_taker(daemon);
  daemon.await_lines(victim, 2);
  daemon.files.write("go", "");
  EXPECT_EQ(daemon.finish(victim)["preemptions"], 1);
  EXPECT_EQ(daemon.ok({"logs", victim}), "ready\nsaving\nsaved\n");
}

TEST(Preempted, IdleTaskYieldsWithNoQueueSetUp) {
  const Daemon daemon({.config = "[local]\nmemory = '2GiB'"});
  const std::string idle = daemon.submit(Words{"--cpu", "idle"} + whole_node() +
                                         shell("[ $HEDDLE_ATTEMPT = 2 ] || exec sleep 1000"));
  EXPECT_EQ(daemon.ok({"run", "--", "echo", "mine"}), "mine\n");
  const Json job = daemon.finish(idle);
  EXPECT_EQ(job["state"], "succeeded");
  EXPECT_EQ(job["tasks"][0]["earlier_attempts"][0]["notice"]["ground"], "idle");
}

TEST(Preempted, GangGoesWholeForOneMembersRoom) {
  const Daemon daemon({.config = kGuaranteedProd});
  const std::string gang = daemon.submit(Words{"--gang", "--count", "2"} +
                                         shell("[ $HEDDLE_ATTEMPT = 2 ] || exec sleep 1000"));
  daemon.ok({"run", "--queue", "prod", "--", "true"});
  const Json job = daemon.finish(gang);
  EXPECT_EQ(job["state"], "succeeded");
  for (const Json& task : job["tasks"]) {
    EXPECT_EQ(task["earlier_attempts"][0]["reason"], "preempted");
  }
}

TEST(Preempted, TaskThatRaisesItsCostIsSpared) {
  const Daemon daemon({.config = kGuaranteedProd});
  // The cheap one is the older, and so would otherwise lose more.
  const std::string cheap = daemon.submit(shell("./heddle task cost 0; echo set; exec sleep 1000"));
  daemon.await_lines(cheap, 1);
  const std::string dear =
      daemon.submit(shell("./heddle task cost 500; echo set; exec sleep 1000"));
  daemon.await_lines(dear, 1);
  EXPECT_THAT(daemon.cli({"logs", dear}).err, AllOf(HasSubstr("warning"), HasSubstr("100")));
  EXPECT_EQ(daemon.show(dear)["tasks"][0]["preempt_cost"], 500);

  daemon.ok({"run", "--queue", "prod", "--", "true"});
  EXPECT_EQ(daemon.show(cheap)["preemptions"], 1);
  EXPECT_EQ(daemon.show(dear)["preemptions"], 0);
}

// Each queue's large job outranks its small one, and no small job fits beside a large one. So each
// start gives a waiting job a ground to preempt, unless something makes that come to rest.
TEST(Preempted, JobsThatCouldDisplaceEachOtherForEverAllSucceed) {
  constexpr int kFewPreemptions = 5;
  const Daemon daemon({.config = R"(
      queue = [{ path = "a", min = "50%", preempt_after = "200ms" },
               { path = "b", min = "50%", preempt_after = "200ms" }]
      [local]
      memory = "10GiB")"});
  // The node is closed until all four wait, so the speed of this machine decides nothing.
  const std::string node = daemon.json({"nodes"})[0]["name"];
  daemon.ok({"node", "drain", node});
  for (const char* const queue : {"a", "b"}) {
    daemon.submit({"--queue", queue, "--memory", "9GiB", "--priority", "5", "--", "sleep", "3"});
    daemon.submit({"--queue", queue, "--memory", "2GiB", "--", "sleep", "3"});
  }
  daemon.ok({"node", "resume", node});

  const auto preemptions = [&] { return daemon.json({"queues"})[0]["preemptions"].get<int>(); };
  ASSERT_TRUE(
      eventually([&] { return daemon.json({"jobs"}).empty() || preemptions() > kFewPreemptions; }));
  ASSERT_LE(preemptions(), kFewPreemptions);
  for (const char* const id : {"1", "2", "3", "4"}) EXPECT_EQ(daemon.state(id), "succeeded");
}

TEST(TaskReport, IsTakenOnlyFromTheOwnerAndWhileTheAttemptRuns) {
  REQUIRE_ROOT();
  const Daemon daemon;
  const std::string id = daemon.submit(shell("echo $HEDDLE_ATTEMPT_ID; exec sleep 1000"), ann());
  const std::string attempt = daemon.await_lines(id, 1).at(0);
  const auto report = [&](const User& user, const Words& words) {
    ChildOptions how = daemon.as(user);
    how.env = {{"HEDDLE_ATTEMPT_ID", attempt}};
    return run(daemon.command(Words{"task"} + words), how);
  };
  EXPECT_THAT(report(bob(), {"checkpointed"}).err, HasSubstr("belongs to another user"));
  EXPECT_THAT(report(bob(), {"cost", "0"}).err, HasSubstr("belongs to another user"));
  EXPECT_EQ(daemon.show(id)["tasks"][0]["checkpointed_at"], nullptr);
  EXPECT_EQ(report(ann(), {"checkpointed"}).status, 0);
  EXPECT_NE(daemon.show(id)["tasks"][0]["checkpointed_at"], nullptr);
  daemon.ok({"cancel", id});
  EXPECT_EQ(report(ann(), {"checkpointed"}).status, 2);
}

}  // namespace heddle::testing
