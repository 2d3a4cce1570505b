#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(Backfill, ShortJobFillsTheGapWithoutDelayingTheWideJob) {
  Scenario cluster;
  const JobId first = cluster.submit({.millicores = 3000, .limit = 60min});
  const JobId wide = cluster.submit({.millicores = 4000, .limit = 10min});
  const JobId slow = cluster.submit({.millicores = 1000, .limit = 90min});
  const JobId quick = cluster.submit({.millicores = 1000, .limit = 30min});
  EXPECT_EQ(cluster.state(quick), State::kRunning);
  EXPECT_THAT(cluster.why(wide), HasSubstr("time limits free it within 1h"));
  EXPECT_EQ(cluster.control->view().estimate_start(wide, cluster.now), Time(60min));
  EXPECT_EQ(cluster.control->view().estimate_start(slow, cluster.now), Time(70min));

  cluster.advance(20min);
  cluster.end(quick);
  EXPECT_THAT(cluster.why(slow),
              HasSubstr("1 node holds its room for job 2; a time_limit of at most 40m"));
  cluster.end(first);
  EXPECT_EQ(cluster.state(wide), State::kRunning);
}

TEST(Backfill, JobThatPassesCannotUseUpTheLimitThatTheHoldNeeds) {
  Scenario cluster(
      {Scenario::node("n", 4, 8)},
      cluster_of(R"(queue = [{ path = "a", max_running_jobs = 1 }, { path = "default" }])"));
  cluster.submit({.millicores = 4000, .limit = 60min});
  cluster.submit({.millicores = 1000, .queue = "a"});
  EXPECT_THAT(cluster.why(cluster.submit({.queue = "a"})), HasSubstr("a place held for job 2"));
  EXPECT_EQ(cluster.state(cluster.submit({.queue = "a", .limit = 1h})), State::kRunning);
}

TEST(Hold, MovesToTheNodeThatFreesFirst) {
  Scenario cluster({Scenario::node("a", 4, 8), Scenario::node("b", 4, 8)});
  const JobId on_a = cluster.submit({.count = 4, .millicores = 1000});
  const JobId on_b = cluster.submit({.count = 4, .millicores = 1000});
  const JobId wide = cluster.submit({.millicores = 3000});
  cluster.end(on_a);
  EXPECT_THAT(cluster.why(wide), HasSubstr("held for it on 'a'"));
  EXPECT_FALSE(cluster.control->view().estimate_start(wide, cluster.now));
  cluster.end(on_b);
  cluster.end(on_b);
  EXPECT_THAT(cluster.why(wide), HasSubstr("held for it on 'b'"));
  EXPECT_EQ(cluster.attempts(cluster.submit({.millicores = 1000})).at(0).node, "a");
}

TEST(Hold, ThatGainsNothingIsLiftedWhileTheTaskInItsWayRuns) {
  Scenario cluster;
  const JobId service = cluster.submit({.gib = 4});
  const JobId large = cluster.submit({.gib = 6});
  const JobId small = cluster.submit({.count = 99});
  EXPECT_EQ(cluster.wake_at, Time(10min));
  cluster.advance(10min);
  EXPECT_EQ(cluster.running(small).size(), 4);
  cluster.advance(50min);
  cluster.end(small);
  EXPECT_EQ(cluster.running(small).size(), 4);

  // It holds again, and waits for as long as that task has made it wait, rounded up to a doubling.
  cluster.end(service);
  EXPECT_EQ(cluster.running(small).size(), 4);
  EXPECT_EQ(cluster.wake_at, Time(60min + 80min));
  cluster.end(small);
  cluster.end(small);
  EXPECT_EQ(cluster.state(large), State::kRunning);
}

TEST(Hold, OnALimitIsLiftedForAsLongAgainAndThenHasTwiceTheTime) {
  Scenario cluster({Scenario::node("n", 4, 16)},
                   cluster_of(R"(queue = [{ path = "default", max = "50%" }])"));
  cluster.submit({.gib = 4});
  cluster.submit({.gib = 6});
  const JobId small = cluster.submit({.count = 9});
  EXPECT_EQ(cluster.wake_at, Time(10min));
  cluster.advance(10min);
  EXPECT_EQ(cluster.running(small).size(), 4);
  cluster.advance(9min);
  cluster.end(small);
  EXPECT_EQ(cluster.running(small).size(), 4);
  cluster.advance(1min);
  cluster.end(small);
  EXPECT_EQ(cluster.running(small).size(), 3);
  EXPECT_EQ(cluster.wake_at, Time(40min));
}

TEST(Hold, WaitForAGpuLeavesAWaitForMemoryItsOwn) {
  Scenario cluster({Scenario::node("n", 4, 8, 1)});
  cluster.submit({.count = 2, .gpus = 1});
  const JobId running = cluster.submit({.gib = 3});
  const JobId large = cluster.submit({.gib = 5});
  EXPECT_EQ(cluster.state(cluster.submit(Ask{})), State::kPending);
  cluster.end(running);
  EXPECT_EQ(cluster.state(large), State::kRunning);
}

TEST(Hold, IsPassedByAJobThatRunsOnlyItsMaster) {
  Scenario cluster;
  JobSpec spec = job_of({});
  spec.master = {.external_id = "app", .silence_limit = 1h, .start_limit = 1h};
  const JobId app = cluster.submit(spec);
  cluster.submit({.gib = 8});
  must(cluster.control->masters().ask(app, {{.count = 3, .ask = "a"}}));
  cluster.step();
  EXPECT_EQ(cluster.status(app).groups.at(1).running, 1);
}

TEST(Hold, WithoutBackfillNobodyPassesTheFirst) {
  Scenario cluster(
      {Scenario::node("n", 4, 8)},
      cluster_of(R"(queue = [{ path = "default", policy = "fifo", backfill = false }])"));
  cluster.submit({.count = 2, .millicores = 4000});
  EXPECT_THAT(cluster.why(cluster.submit(Ask{})), StartsWith("job 1 waits ahead of it"));
}

TEST(Hold, GainsNothingFromTheEndOfATaskThatHadNoneOfWhatItLacks) {
  Scenario cluster;
  cluster.submit({.millicores = 1000});
  cluster.submit({.millicores = 4000});
  const JobId small = cluster.submit({.millicores = 1000});
  cluster.advance(5min);
  cluster.end(cluster.submit(Ask{}));
  cluster.advance(5min);
  EXPECT_EQ(cluster.state(small), State::kRunning);
}

TEST(Hold, IsNotMadeForALaterJobThatTheSameTaskIsInTheWayOf) {
  Scenario cluster;
  cluster.submit({.gib = 4});
  const JobId stalled = cluster.submit({.gib = 6});
  cluster.advance(11min);
  cluster.cancel(stalled);
  cluster.submit({.gib = 6});
  EXPECT_EQ(cluster.state(cluster.submit(Ask{})), State::kRunning);
  // One that fits beside that task has its own time to gain.
  cluster.submit({.gib = 4});
  EXPECT_EQ(cluster.state(cluster.submit(Ask{})), State::kPending);
}

TEST(Hold, WithoutBackfillAStartedJobGoesOnUnderALimitOnJobs) {
  Scenario cluster(
      {Scenario::node("n", 4, 8)},
      cluster_of(R"(queue = [{ path = "default", backfill = false, max_running_jobs = 1 }])"));
  const JobId started = cluster.submit({.count = 2, .gib = 8});
  cluster.submit({.priority = 9});
  cluster.end(started);
  EXPECT_EQ(cluster.running(started).size(), 1);
}

}  // namespace heddle::testing
