// The counts of running and pending jobs and tasks follow the jobs' states.

#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

// A job of three tasks has filled the node with two of them.
class Headcounts : public ::testing::Test {
 protected:
  void end_stopped_tasks() {
    for (const AttemptId task : cluster.running(job)) {
      cluster.end(task, {.signal = 15, .interrupted = true});
    }
  }

  static constexpr Headcount kRunning{.running_jobs = 1, .running_tasks = 2, .pending_tasks = 1};
  static constexpr Headcount kPending{.pending_jobs = 1, .pending_tasks = 3};
  const ClusterSpec queues = cluster_of(R"(queue = [{ path = "p.a", max_running_jobs = 1 },
    { path = "p.b" }, { path = "prod", min = "100%", preempt_after = "0s" }])");
  Scenario cluster{{Scenario::node("n", 4, 8)}, queues};
  JobId job = cluster.submit({.count = 3, .gib = 4, .queue = "p.a"});
};

TEST_F(Headcounts, PreemptedJobIsPendingButKeepsItsPlaceUnderTheLimit) {
  EXPECT_EQ(cluster.headcount_of("p.a"), kRunning);
  const JobId taker = cluster.submit({.gib = 8, .queue = "prod"});
  cluster.advance(10min);
  end_stopped_tasks();
  ASSERT_EQ(cluster.state(job), State::kPending);
  EXPECT_EQ(cluster.headcount_of("p.a"), kPending);
  EXPECT_EQ(cluster.headcount_of("p"), kPending);
  EXPECT_EQ(
      cluster.headcount_of("root"),
      (Headcount{.running_jobs = 1, .pending_jobs = 1, .running_tasks = 1, .pending_tasks = 3}));

  const JobId next = cluster.submit({.queue = "p.a", .priority = 9});
  EXPECT_THAT(cluster.why(next),
              HasSubstr("(max_running_jobs) and runs 1, counting any that wait"));
  cluster.end(taker);
  EXPECT_EQ(cluster.state(job), State::kRunning);
  EXPECT_EQ(cluster.state(next), State::kPending);
}

TEST_F(Headcounts, DrainedJobIsPendingAcrossARestartAReloadAndAMove) {
  must(cluster.control->nodes().drain("n", cluster.now));
  cluster.step();
  end_stopped_tasks();
  EXPECT_EQ(cluster.headcount_of("p.a"), kPending);
  cluster.restart();
  must(cluster.reload(queues));
  EXPECT_EQ(cluster.headcount_of("p.a"), kPending);
  must(cluster.change(job, {.queue = "p.b"}));
  EXPECT_EQ(cluster.headcount_of("p.a"), Headcount{});
  EXPECT_EQ(cluster.headcount_of("p.b"), kPending);
}

TEST_F(Headcounts, CancelledJobRunsUntilItsTasksEndButHasNoneThatWait) {
  cluster.cancel(job);
  EXPECT_EQ(cluster.headcount_of("p"), (Headcount{.running_jobs = 1, .running_tasks = 2}));
  end_stopped_tasks();
  EXPECT_EQ(cluster.headcount_of("root"), Headcount{});
}

}  // namespace heddle::testing
