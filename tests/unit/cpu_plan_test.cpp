#include "sched/cpu_plan.h"

#include "unit_test.h"

namespace heddle::testing {

TEST(CpuPlan, SharesWeighAJobInsideItsQueueWhateverItsTaskCount) {
  const QueueSpec ml{.path = "research.ml", .weight = 2};
  const QueueSpec web{.path = "web"};
  const CpuClaim modest{.job = JobId{1}, .queue = &ml, .cpu_shares = 3};
  const CpuClaim greedy{.job = JobId{2}, .queue = &web, .cpu_shares = 10'000};
  EXPECT_THAT(plan_cpu(4000, {modest, modest, modest, greedy}),
              ElementsAre(Pair("shared", 4000), Pair("shared/queue-research", 1),
                          Pair("shared/queue-research/queue-ml", 2),
                          Pair("shared/queue-research/queue-ml/job-1", 3),
                          Pair("shared/queue-web", 1), Pair("shared/queue-web/job-2", 10'000)));
}

TEST(CpuPlan, ReservedGroupsWeighTheirCoresAndSharedKeepsAFloor) {
  const QueueSpec queue{.path = "q"};
  const CpuClaim reserved{.job = JobId{1},
                          .cpu = CpuClass::kReserved,
                          .queue = &queue,
                          .cpu_shares = 99,
                          .reserved_millicores = 1000};
  const CpuClaim shared{.job = JobId{2}, .queue = &queue};
  const CpuClaim idle{.job = JobId{3}, .cpu = CpuClass::kIdle, .queue = &queue};

  const CpuPlan partly = plan_cpu(4000, {reserved, reserved, reserved, shared, idle});
  EXPECT_GE(partly.at("reserved"), 3000);
  EXPECT_EQ(partly.at("reserved/queue-q/job-1"), 3000);
  EXPECT_EQ(partly.at("shared"), 1000);
  EXPECT_EQ(partly.at("idle"), 0);

  const CpuPlan fully = plan_cpu(2000, {reserved, reserved, shared});
  EXPECT_NEAR(fully.at("shared") / (fully.at("shared") + fully.at("reserved")), 0.05, 1e-9);
}

}  // namespace heddle::testing
