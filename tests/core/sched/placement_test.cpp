#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(Placement, SmallJobsDoNotPassALargeOneThatCameFirst) {
  Scenario cluster;
  const JobId first = cluster.submit({.gib = 4});
  const JobId large = cluster.submit({.gib = 6});
  const JobId small = cluster.submit({.gib = 1});
  EXPECT_THAT(
      cluster.why(large),
      StartsWith(
          "a task needs 6 GiB of memory, but 1 node has 4 GiB of memory free; room is held"));
  EXPECT_THAT(cluster.why(small), HasSubstr("1 node holds its room for job 2"));

  cluster.end(first);
  EXPECT_EQ(cluster.state(large), State::kRunning);
  EXPECT_EQ(cluster.state(small), State::kRunning);
  EXPECT_EQ(cluster.why(small), "");
}

TEST(Placement, OnlyReservedCoresAreCounted) {
  Scenario cluster;
  JobSpec shared = job_of({.count = 3, .millicores = 4000});
  shared.cpu = CpuClass::kShared;
  EXPECT_EQ(cluster.running(cluster.submit(shared)).size(), 3);
  const JobId reserved = cluster.submit({.count = 3, .millicores = 1500});
  EXPECT_EQ(cluster.running(reserved).size(), 2);
  EXPECT_THAT(cluster.why(reserved),
              StartsWith("a task needs 1.5 cores and 1 GiB of memory, but 1 node has 1 core free"));
}

TEST(Placement, AWaitForCoresHoldsItsMemoryButStopsNoOtherWork) {
  Scenario cluster;
  const JobId holder = cluster.submit({.millicores = 4000, .gib = 1});
  const JobId waiter = cluster.submit({.millicores = 1000, .gib = 4});
  const JobId shared = cluster.submit({.count = 5, .gib = 1});
  // The holder's end frees 1 GiB of the 4.
  EXPECT_EQ(cluster.running(shared).size(), 4);
  EXPECT_THAT(cluster.why(shared), HasSubstr("1 node holds its room for job 2"));

  cluster.end(holder);
  EXPECT_EQ(cluster.state(waiter), State::kRunning);
}

TEST(Placement, JobThatFitsNoNodeWaitsForOneAndDelaysNobody) {
  Scenario cluster;
  const Admitted huge =
      must(cluster.control->admission().submit(cluster.now, {}, job_of({.millicores = 6000})));
  EXPECT_THAT(huge.warnings,
              ElementsAre(HasSubstr("needs 6 cores, but no node has more than 4 cores")));
  EXPECT_EQ(cluster.state(cluster.submit({.millicores = 4000, .gib = 8})), State::kRunning);

  cluster.join(Scenario::node("large", 8, 8));
  EXPECT_EQ(cluster.state(huge.id), State::kRunning);
}

TEST(Placement, NodeRunsAtMostItsMaxTasks) {
  Scenario cluster({Scenario::node("n", 1, 100)});
  const JobId job = cluster.submit({.count = 20});
  EXPECT_EQ(cluster.running(job).size(), 16);
  EXPECT_THAT(cluster.why(job), HasSubstr("max_tasks"));
}

TEST(Placement, ReservedWorkIsPackedAndSharedWorkIsSpread) {
  const auto nodes_used = [](const Ask& ask) {
    Scenario cluster({Scenario::node("a", 4, 8), Scenario::node("b", 4, 8)});
    std::set<std::string> names;
    for (const Attempt& attempt : cluster.attempts(cluster.submit(ask))) names.insert(attempt.node);
    return names.size();
  };
  EXPECT_EQ(nodes_used({.count = 2, .millicores = 1000}), 1);
  EXPECT_EQ(nodes_used({.count = 2}), 2);
}

TEST(Placement, NodeThatShrankKeepsItsTasksAndTakesNoMore) {
  Scenario cluster;
  const JobId old = cluster.submit({.gib = 6});
  cluster.join(Scenario::node("n", 4, 4));
  const JobId next = cluster.submit({.gib = 1});
  EXPECT_EQ(cluster.state(old), State::kRunning);
  EXPECT_THAT(cluster.why(next), HasSubstr("has 0 B of memory free"));
  cluster.end(old);
  EXPECT_EQ(cluster.state(next), State::kRunning);
}

TEST(Placement, GroupBehindAnotherOfItsJobGivesThatGroupsReason) {
  Scenario cluster;
  JobSpec spec = job_of({.count = 2, .gib = 5});
  spec.groups.push_back({.name = "second", .command = {"true"}});
  EXPECT_THAT(cluster.why(cluster.submit(spec)), StartsWith("a task needs 5 GiB"));
}

}  // namespace heddle::testing
