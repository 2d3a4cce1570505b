#include "core/sched/cpu_plan.h"

#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

namespace {

struct Queues {
  ClusterSpec cluster = cluster_of(R"(queue = [{ path = "research", weight = 3 },
    { path = "research.ml", weight = 2 }, { path = "web" }, { path = "q" }])");
  QueueId ml = must(find_queue(cluster, "research.ml"));
  QueueId web = must(find_queue(cluster, "web"));
  QueueId q = must(find_queue(cluster, "q"));
};

}  // namespace

TEST(CpuPlan, SharesWeighAJobInsideItsQueueWhateverItsTaskCount) {
  const Queues queues;
  const CpuClaim modest{.job = JobId{1}, .queue = queues.ml, .cpu_shares = 3};
  const CpuClaim greedy{.job = JobId{2}, .queue = queues.web, .cpu_shares = 10'000};
  EXPECT_THAT(plan_cpu(queues.cluster, 4000, {modest, modest, modest, greedy}),
              ElementsAre(Pair("shared", 4000), Pair("shared/queue-research", 3),
                          Pair("shared/queue-research/queue-ml", 2),
                          Pair("shared/queue-research/queue-ml/job-1", 3),
                          Pair("shared/queue-web", 1), Pair("shared/queue-web/job-2", 10'000)));
}

TEST(CpuPlan, MovedJobGetsItsNewQueuesPartInItsOldGroup) {
  const Queues queues;
  const CpuClaim stayed{.job = JobId{1}, .queue = queues.web};
  const CpuClaim moved{.job = JobId{2}, .queue = queues.ml, .started_in = "web"};
  const CpuPlan plan = plan_cpu(queues.cluster, 4000, {stayed, moved});
  EXPECT_DOUBLE_EQ(plan.at("shared/queue-web/job-2"), 3 * plan.at("shared/queue-web/job-1"));
  EXPECT_FALSE(plan.contains("shared/queue-research"));
}

TEST(CpuPlan, ReservedGroupsWeighTheirCoresAndSharedKeepsAFloor) {
  const Queues queues;
  const CpuClaim reserved{.job = JobId{1},
                          .cpu = CpuClass::kReserved,
                          .queue = queues.q,
                          .cpu_shares = 99,
                          .reserved_millicores = 1000};
  const CpuClaim shared{.job = JobId{2}, .queue = queues.q};
  const CpuClaim idle{.job = JobId{3}, .cpu = CpuClass::kIdle, .queue = queues.q};

  const CpuPlan partly =
      plan_cpu(queues.cluster, 4000, {reserved, reserved, reserved, shared, idle});
  EXPECT_GE(partly.at("reserved"), 3000);
  EXPECT_EQ(partly.at("reserved/queue-q/job-1"), 3000);
  EXPECT_EQ(partly.at("shared"), 1000);
  EXPECT_EQ(partly.at("idle"), 0);

  const CpuPlan fully = plan_cpu(queues.cluster, 2000, {reserved, reserved, shared});
  EXPECT_NEAR(fully.at("shared") / (fully.at("shared") + fully.at("reserved")), 0.05, 1e-9);
}

}  // namespace heddle::testing
