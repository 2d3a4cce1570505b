#include "core/lifecycle/access.h"
#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(LifeCycle, OneTasksFailureFailsTheJobOnceTheOthersHaveRun) {
  Scenario cluster;
  const JobId job = cluster.submit({.count = 2, .gib = 8});
  cluster.end(job, {.signal = 11});
  EXPECT_EQ(cluster.state(job), State::kRunning);
  cluster.end(job);
  EXPECT_EQ(cluster.state(job), State::kFailed);
  EXPECT_EQ(cluster.status(job).first_failure->exit_status, 139);
  EXPECT_EQ(cluster.status(job).first_failure->message,
            "task main.0 was killed by signal 11 (SIGSEGV)");
}

TEST(LifeCycle, FailuresUseRetriesAndLossesDoNot) {
  Scenario cluster;
  JobSpec spec = job_of({});
  spec.retries = 1;
  const JobId job = cluster.submit(spec);
  cluster.end(job, {.exit_code = 0, .out_of_memory = true});
  cluster.advance(1s);
  cluster.end(job, {.signal = 15, .interrupted = true});
  cluster.restart();
  cluster.end(job, {.interrupted = true});
  EXPECT_EQ(cluster.on_nodes.begin()->second.launch.number, 4);
  cluster.end(job, {.exit_code = 1});
  EXPECT_EQ(cluster.state(job), State::kFailed);
  EXPECT_EQ(cluster.attempts(job)[0].reason, EndReason::kOutOfMemory);
  EXPECT_EQ(cluster.attempts(job)[1].reason, EndReason::kNodeLost);
}

TEST(LifeCycle, TimeLimitStopsATaskEvenIfItThenExitsCleanly) {
  Scenario cluster;
  JobSpec spec = job_of({});
  spec.time_limit = 1h;
  const JobId job = cluster.submit(spec);
  EXPECT_EQ(cluster.wake_at, cluster.now + 1h);
  cluster.advance(59min);
  cluster.restart();
  EXPECT_FALSE(cluster.on_nodes.begin()->second.stop);
  cluster.advance(1min);
  EXPECT_EQ(cluster.on_nodes.begin()->second.stop, Urgency::kWithGrace);
  EXPECT_FALSE(cluster.wake_at);

  cluster.end(job, {.exit_code = 0, .interrupted = true});
  EXPECT_EQ(cluster.status(job).first_failure->exit_status, 124);
}

TEST(LifeCycle, TaskThatEndedByItselfKeepsItsResultThoughAStopWasOnItsWay) {
  Scenario cluster;
  const JobId job = cluster.submit(Ask{});
  cluster.cancel(job);
  cluster.end(job, {.exit_code = 0});
  EXPECT_EQ(cluster.state(job), State::kSucceeded);
}

TEST(LifeCycle, CancelledJobKeepsItsRoomUntilItsTasksAreGone) {
  Scenario cluster;
  const JobId job = cluster.submit({.count = 2, .gib = 8});
  const JobId next = cluster.submit(Ask{});
  cluster.cancel(job);
  EXPECT_EQ(cluster.state(job), State::kRunning);
  EXPECT_EQ(cluster.state(next), State::kPending);

  cluster.on_nodes.begin()->second.stop.reset();  // The order is lost in a crash.
  cluster.restart();
  EXPECT_EQ(cluster.on_nodes.begin()->second.stop, Urgency::kWithGrace);

  cluster.end(job, {.signal = 15, .interrupted = true});
  EXPECT_EQ(cluster.state(job), State::kCancelled);
  EXPECT_EQ(cluster.attempts(job).size(), 1);
  EXPECT_EQ(cluster.state(next), State::kRunning);
}

TEST(LifeCycle, AttemptThatNeverReachedItsNodeIsReplacedNotRepeated) {
  Scenario cluster;
  const JobId job = cluster.submit(Ask{});
  cluster.on_nodes.clear();
  cluster.restart();
  EXPECT_THAT(cluster.running(job), ElementsAre(AttemptId{.job = job, .serial = 2}));
  EXPECT_EQ(cluster.attempts(job)[1].failures, 0);
}

TEST(LifeCycle, LateNewsOfAnOldAttemptFreesNothing) {
  Scenario cluster;
  const JobId job = cluster.submit(Ask{});
  const AttemptId old = cluster.running(job).at(0);
  cluster.end(old, {.interrupted = true});
  cluster.control->tasks().observe_end(cluster.now, NodeId{0}, old, {.exit_code = 0});
  cluster.step();
  EXPECT_EQ(cluster.state(job), State::kRunning);
  EXPECT_EQ(cluster.control->view().nodes().at(0).used.tasks, 1);
}

TEST(LifeCycle, AttemptThatTheStoreDoesNotKnowIsKilled) {
  Scenario cluster;
  const AttemptId stray{.job = JobId{9}, .serial = 1};
  cluster.on_nodes[stray] = {.node = "n"};
  cluster.restart();
  EXPECT_EQ(cluster.on_nodes.at(stray).stop, Urgency::kAtOnce);
}

TEST(Admission, RefusalsChangeNothingAndIdsAreNeverReused) {
  Scenario cluster;
  JobSpec too_many = job_of({.count = 600'000});
  too_many.groups.push_back({.name = "more", .count = 600'000, .command = {"true"}});
  EXPECT_THAT(refusal(cluster.control->admission().submit(cluster.now, {}, too_many)),
              HasSubstr("1200000 tasks"));
  EXPECT_TRUE(cluster.control->decide(cluster.now).writes.empty());

  cluster.end(cluster.submit(Ask{}));
  cluster.restart();
  EXPECT_EQ(cluster.submit(Ask{}), JobId{2});
}

TEST(Admission, ClassComesFromTheJobThenItsCoresThenItsQueue) {
  const QueueSpec scavenger{.path = "spare", .rules = {.cpu = CpuClass::kIdle}};
  JobSpec spec = job_of({});
  EXPECT_EQ(choose_cpu_class(spec, scavenger), CpuClass::kIdle);
  spec.groups[0].millicores = 2000;
  EXPECT_EQ(choose_cpu_class(spec, scavenger), CpuClass::kReserved);
  spec.cpu = CpuClass::kShared;
  EXPECT_EQ(choose_cpu_class(spec, scavenger), CpuClass::kShared);
}

TEST(Admission, SharesOnAReservedJobDrawAWarning) {
  Scenario cluster;
  JobSpec spec = job_of({.millicores = 1000});
  spec.cpu_shares = 9;
  const Admitted admitted = must(cluster.control->admission().submit(cluster.now, {}, spec));
  EXPECT_THAT(admitted.warnings, ElementsAre(HasSubstr("no effect on a reserved job")));
  EXPECT_EQ(must(cluster.change(admitted.id, {.cpu_shares = 2})), admitted.warnings);
}

TEST(Access, DaemonWithoutRootServesNobodyElseNotEvenRoot) {
  EXPECT_TRUE(check_served({.daemon_uid = 0}, {.uid = 1000}));
  EXPECT_TRUE(check_served({.daemon_uid = 1000}, {.uid = 1000}));
  EXPECT_FALSE(check_served({.daemon_uid = 1000}, {.uid = 1001}));
  EXPECT_FALSE(check_served({.daemon_uid = 1000}, {.uid = 0}));
}

TEST(LifeCycle, TaskThatExhaustsItsNodeAgainAndAgainIsGivenUp) {
  Scenario cluster;
  const JobId job = cluster.submit(Ask{});
  for (int loss = 0; loss < 5; ++loss) {
    ASSERT_EQ(cluster.state(job), State::kRunning);
    cluster.advance(1h);
    cluster.end(job, {.interrupted = true, .node_ran_out_of_memory = true});
    cluster.restart();
  }
  EXPECT_EQ(cluster.state(job), State::kFailed);
  EXPECT_EQ(cluster.attempts(job).back().reason, EndReason::kNodeLost);
}

TEST(LifeCycle, TaskThatIsLostWheneverItStartsIsGivenUp) {
  Scenario cluster;
  const JobId job = cluster.submit(Ask{});
  for (int loss = 0; loss < 99; ++loss) cluster.end(job, {.interrupted = true});
  cluster.advance(1min);  // One attempt that gets going starts the count afresh.
  for (int loss = 0; loss < 100; ++loss) cluster.end(job, {.interrupted = true});
  EXPECT_EQ(cluster.state(job), State::kRunning);
  cluster.end(job, {.interrupted = true});
  EXPECT_EQ(cluster.status(job).first_failure->exit_status, 125);
}

}  // namespace heddle::testing
