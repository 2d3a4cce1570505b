// When and where a task that has failed runs again.

#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

class Retry : public ::testing::Test {
 protected:
  JobId submit(const Ask& ask, bool is_gang = false) {
    JobSpec spec = job_of(ask);
    spec.retries = 20;
    spec.gang = is_gang;
    return cluster.submit(spec);
  }
  [[nodiscard]] std::string node_of(JobId job) const {
    return cluster.on_nodes.at(cluster.running(job).at(0)).node;
  }
  void fail_and_wait(JobId job) {
    cluster.end(job, {.exit_code = 1});
    cluster.advance(1min);
  }

  Scenario cluster{
      {Scenario::node("a", 4, 4), Scenario::node("b", 4, 4), Scenario::node("c", 4, 4)}};
};

TEST_F(Retry, GapsDoubleUpToAMinuteAndOutlastARestart) {
  const JobId job = submit({});
  for (const Duration gap : {1s, 2s, 4s, 8s, 16s, 32s, 60s, 60s}) {
    cluster.end(job, {.exit_code = 1});
    EXPECT_EQ(cluster.wake_at, cluster.now + gap);
    cluster.restart();
    cluster.advance(gap - 1ms);
    EXPECT_EQ(cluster.why(job), "it has just failed, and is tried again in 1s");
    EXPECT_THAT(cluster.running(job), IsEmpty());
    cluster.advance(1ms);
    ASSERT_EQ(cluster.running(job).size(), 1);
  }
}

TEST_F(Retry, ATaskThatRanForLongOrWasLostDoesNotPause) {
  const JobId job = submit({});
  cluster.end(job, {.interrupted = true});
  ASSERT_EQ(cluster.running(job).size(), 1);
  cluster.advance(1h);
  cluster.end(job, {.exit_code = 1});
  EXPECT_EQ(cluster.running(job).size(), 1);
}

TEST_F(Retry, OtherTasksUseTheRoomMeanwhileAndACancelDoesNotWait) {
  const JobId job = submit({.count = 4, .gib = 4});
  cluster.end(job, {.exit_code = 1});
  EXPECT_EQ(cluster.on_nodes.at(cluster.running(job).at(2)).launch.index, 3);
  cluster.cancel(job);
  while (!cluster.on_nodes.empty()) cluster.end(job, {.interrupted = true});
  EXPECT_EQ(cluster.state(job), State::kCancelled);
}

TEST_F(Retry, EachNodeIsTriedBeforeOneIsTriedAgain) {
  const JobId job = submit({.millicores = 1000});
  std::vector<std::string> nodes;
  for (int attempt = 0; attempt < 4; ++attempt) {
    nodes.push_back(node_of(job));
    fail_and_wait(job);
    cluster.restart();
  }
  EXPECT_THAT(nodes, ElementsAre("a", "b", "c", "a"));
}

TEST_F(Retry, TheSameNodeServesIfNoOtherHasRoom) {
  cluster.submit({.count = 2, .gib = 4});
  const JobId job = submit({});
  const std::string first = node_of(job);
  fail_and_wait(job);
  EXPECT_EQ(node_of(job), first);
}

TEST_F(Retry, AGangPausesWholeAndLeavesTheNodeWhereItFailed) {
  const JobId gang = submit({.count = 2, .gib = 4}, /*is_gang=*/true);
  const std::string bad = node_of(gang);
  cluster.end(gang, {.exit_code = 1});
  cluster.end(gang, {.interrupted = true});
  cluster.restart();
  EXPECT_THAT(cluster.why(gang), HasSubstr("tried again in 1s"));
  cluster.advance(1s);
  ASSERT_EQ(cluster.running(gang).size(), 2);
  for (const auto& [id, task] : cluster.on_nodes) EXPECT_NE(task.node, bad);
}

}  // namespace heddle::testing
