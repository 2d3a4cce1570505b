// What max_cpu_shares and share_among do to a job's CPU group, from its submission on.

#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

class CpuShares : public ::testing::Test {
 protected:
  static ClusterSpec queues_with(const std::string& keys_of_default) {
    return cluster_of(
        "[[queue]]\npath = 'tight'\nmax_cpu_shares = 5\n[[queue]]\npath = 'default'\n" +
        keys_of_default);
  }

  Admitted submit(const Ask& ask, std::int64_t shares) {
    JobSpec spec = job_of(ask);
    spec.cpu_shares = shares;
    Admitted admitted =
        must(cluster.control->admission().submit(cluster.now, {.name = "ann", .uid = 1000}, spec));
    cluster.step();
    return admitted;
  }

  [[nodiscard]] CpuPlan plan() const { return cluster.control->view().cpu_plan(NodeId{0}); }
  [[nodiscard]] std::string latest_group_of(JobId job) const {
    return cluster.on_nodes.at(cluster.running(job).back()).launch.cpu_group.str();
  }

  Scenario cluster{{Scenario::node("n", 4, 8)}, queues_with("")};
};

TEST_F(CpuShares, AreLoweredAtSubmissionAndInAChange) {
  EXPECT_THAT(submit({.queue = "tight"}, 5).warnings, IsEmpty());
  const Admitted greedy = submit({.queue = "tight"}, 10'000);
  EXPECT_THAT(greedy.warnings,
              ElementsAre("cpu_shares 10000 is lowered to 5, the max_cpu_shares of queue 'tight'"));
  EXPECT_EQ(plan().at("shared/queue-tight/job-2"), 5);

  EXPECT_THAT(must(cluster.change(greedy.id, {.cpu_shares = 2})), IsEmpty());
  EXPECT_THAT(must(cluster.change(greedy.id, {.cpu_shares = 6})),
              ElementsAre(HasSubstr("6 is lowered to 5")));
  EXPECT_EQ(cluster.status(greedy.id).cpu_shares, 5);
}

TEST_F(CpuShares, AreLoweredInAMoveByTheNewQueuesLimit) {
  const Admitted job = submit({}, 10'000);
  EXPECT_THAT(job.warnings, IsEmpty());
  EXPECT_THAT(must(cluster.change(job.id, {.queue = "tight"})),
              ElementsAre(HasSubstr("10000 is lowered to 5")));
  EXPECT_EQ(cluster.status(job.id).cpu_shares, 5);
  EXPECT_THAT(must(cluster.change(job.id, {.cpu_shares = 9, .queue = "default"})), IsEmpty());
  EXPECT_EQ(cluster.status(job.id).cpu_shares, 9);
}

TEST_F(CpuShares, AreLoweredByAReloadOrARestartAndStaySo) {
  const JobId running = submit({.gib = 8}, 100).id;
  const JobId waiting = submit({}, 60).id;
  const JobId modest = submit({}, 20).id;
  EXPECT_THAT(
      must(cluster.reload(queues_with("max_cpu_shares = 50"))),
      ElementsAre(
          "the cpu_shares of 2 jobs are lowered to 50, the max_cpu_shares of queue 'default'"));
  EXPECT_EQ(plan().at("shared/queue-default/job-1"), 50);
  EXPECT_EQ(cluster.status(waiting).cpu_shares, 50);

  cluster.restart_with(queues_with("max_cpu_shares = 30"));
  EXPECT_EQ(plan().at("shared/queue-default/job-1"), 30);
  cluster.restart_with(queues_with(""));
  EXPECT_EQ(cluster.status(running).cpu_shares, 30);
  EXPECT_EQ(cluster.status(modest).cpu_shares, 20);
}

TEST_F(CpuShares, JobKeepsItsGroupUntilNoneOfItsTasksRuns) {
  const JobId job = submit({.count = 4, .gib = 4}, 1).id;
  must(cluster.reload(queues_with("share_among = 'users'")));
  cluster.end(job);
  EXPECT_EQ(latest_group_of(job), "shared/queue-default/job-1");

  must(cluster.control->nodes().drain("n", std::nullopt));
  cluster.end(job);
  cluster.end(job);
  must(cluster.control->nodes().resume("n"));
  cluster.step();
  EXPECT_EQ(latest_group_of(job), "shared/queue-default/user-1000/job-1");

  cluster.restart_with(queues_with(""));
  EXPECT_TRUE(plan().contains("shared/queue-default/user-1000/job-1"));
  EXPECT_EQ(latest_group_of(submit({}, 1).id), "shared/queue-default/job-2");
}

}  // namespace heddle::testing
