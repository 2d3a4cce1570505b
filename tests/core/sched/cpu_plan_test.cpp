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

// ann has two jobs, one with all the shares that there are. bo has one, and twice her weight.
struct TwoUsers {
  explicit TwoUsers(const std::string& share_among)
      : cluster(cluster_of("[[queue]]\npath = 'q'\nuser_weights = { bo = 2 }\nshare_among = '" +
                           share_among + "'")) {}

  [[nodiscard]] CpuPlan plan(CpuClass cpu, bool ann_has_group, bool bo_has_group) const {
    const CpuClaim greedy{.job = JobId{1},
                          .cpu = cpu,
                          .queue = QueueId{1},
                          .cpu_shares = 9999,
                          .user = "ann",
                          .uid = 1001,
                          .has_user_group = ann_has_group};
    CpuClaim modest = greedy;
    modest.job = JobId{2};
    modest.cpu_shares = 1;
    const CpuClaim other{.job = JobId{3},
                         .cpu = cpu,
                         .queue = QueueId{1},
                         .user = "bo",
                         .uid = 1002,
                         .has_user_group = bo_has_group};
    return plan_cpu(cluster, 4000, {greedy, greedy, modest, other});
  }

  ClusterSpec cluster;
};

}  // namespace

TEST(CpuPlan, AmongUsersSharesCountOnlyBesideTheSameUsersJobs) {
  const TwoUsers users("users");
  EXPECT_THAT(
      users.plan(CpuClass::kShared, true, true),
      ElementsAre(Pair("shared", 4000), Pair("shared/queue-q", 1),
                  Pair("shared/queue-q/user-1001", 1), Pair("shared/queue-q/user-1001/job-1", 9999),
                  Pair("shared/queue-q/user-1001/job-2", 1), Pair("shared/queue-q/user-1002", 2),
                  Pair("shared/queue-q/user-1002/job-3", 1)));
  EXPECT_EQ(users.plan(CpuClass::kIdle, true, true).at("idle/queue-q/user-1002"), 2);
  EXPECT_FALSE(wants_user_group(users.cluster.at(QueueId{1}).rules, CpuClass::kReserved));
}

TEST(CpuPlan, JobsFromBeforeALevelOfUsersSplitTheirUsersPartInPlace) {
  const CpuPlan plan = TwoUsers("users").plan(CpuClass::kShared, false, true);
  const double greedy = plan.at("shared/queue-q/job-1");
  const double modest = plan.at("shared/queue-q/job-2");
  EXPECT_NEAR(greedy / modest, 9999, 1e-6);
  EXPECT_NEAR(plan.at("shared/queue-q/user-1002") / (greedy + modest), 2, 1e-9);
  EXPECT_FALSE(plan.contains("shared/queue-q/user-1001"));
}

TEST(CpuPlan, UsersGroupsThatOutliveTheirLevelWeighTheirJobsShares) {
  const CpuPlan plan = TwoUsers("jobs").plan(CpuClass::kShared, true, false);
  EXPECT_NEAR(plan.at("shared/queue-q/user-1001") / plan.at("shared/queue-q/job-3"), 10'000, 1e-6);
}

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
