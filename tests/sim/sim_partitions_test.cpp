// Guarantees on the nodes with an exclusive label, and on the other nodes beside them.

#include <algorithm>
#include <string>
#include <string_view>

#include "sim/played.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::Not;

// 100 GiB on plain nodes, and 40 on nodes with the label `gpu`.
constexpr std::string_view kTwoPartitions = R"(
  cluster.exclusive_labels = ["gpu"]
  sim.until = "21m"
  node = [{ name = "n", count = 10, cores = 10, memory = "10GiB" },
          { name = "g", count = 4, cores = 10, memory = "10GiB", labels = ["gpu"] }]
  event = [{ at = "20m", snapshot = true }]
)";

std::string queues_of_two_partitions(std::string_view keys) {
  return compose(R"({0}
    [[queue]]
    path = "a"
    weight = 20
    min = "20%"
    label_min.gpu = "75%"
    {1}
    [[queue]]
    path = "b"
    weight = 80
    min = "80%"
    label_min.gpu = "25%"
    {1}
  )",
                 kTwoPartitions, keys);
}

// Its name is its queue's and its label's, as in "a-gpu". Tasks have 1 GiB.
std::string backlog_on(std::string_view queue, std::string_view label, std::string_view at,
                       std::string_view keys = "") {
  return compose(R"([[job]]
    name = "{0}-{1}"
    queue = "{0}"
    at = "{2}"
    [[job.group]]
    count = 5000
    cores = 1
    memory = "1GiB"
    labels = [{3}]
    {4}
  )",
                 queue, label, at, label == "plain" ? "" : quote(label), keys);
}

// Each queue is the first to want the partition in which it is guaranteed less.
std::string four_backlogs(std::string_view keys) {
  return backlog_on("a", "plain", "0s", keys) + backlog_on("b", "gpu", "0s", keys) +
         backlog_on("b", "plain", "1m", keys) + backlog_on("a", "gpu", "1m", keys);
}

int tasks_at_the_end(const Played& played, const std::string& job) {
  return played.job(1200, job).at("used").value("cores", 0);
}

void expect_guarantees_met(const Played& played) {
  EXPECT_EQ(tasks_at_the_end(played, "a-gpu"), 30);
  EXPECT_EQ(tasks_at_the_end(played, "b-gpu"), 10);
  EXPECT_EQ(tasks_at_the_end(played, "a-plain"), 20);
  EXPECT_EQ(tasks_at_the_end(played, "b-plain"), 80);
}

}  // namespace

TEST(Partitions, RoomThatFreesGoesToTheGuaranteeInEach) {
  expect_guarantees_met(Played(queues_of_two_partitions("") + four_backlogs("duration = '2m'")));
}

TEST(Partitions, PreemptionMeetsTheGuaranteeInEachAndThenStops) {
  const Played played(queues_of_two_partitions("preempt_after = '10s'") + four_backlogs(""));
  expect_guarantees_met(played);
  EXPECT_EQ(played.all("start").size(), 140 + 80 + 30);
  EXPECT_EQ(played.queue(1200, "a").at("share").at("cores"), 50);
}

TEST(Partitions, OneThatIsIdleTakesNothingFromTheGuaranteesInAnother) {
  const std::string queues = queues_of_two_partitions("preempt_after = '10s'");
  const Played plain(queues + backlog_on("b", "plain", "0s") + backlog_on("a", "plain", "1m"));
  EXPECT_EQ(tasks_at_the_end(plain, "a-plain"), 20);
  const Played gpu(queues + backlog_on("b", "gpu", "0s") + backlog_on("a", "gpu", "1m"));
  EXPECT_EQ(tasks_at_the_end(gpu, "a-gpu"), 30);
}

TEST(Partitions, AGuaranteeIsAPartOfTheParentsAndIsLentWhileUnused) {
  const Played played(compose(R"({}
    queue = [{{ path = "p", label_min.gpu = "50%" }}, {{ path = "other" }},
             {{ path = "p.a", label_min.gpu = "80%", preempt_after = "0s", weight = 0.01 }},
             {{ path = "p.b" }}]
  )",
                              kTwoPartitions) +
                      backlog_on("p.b", "gpu", "0s") + backlog_on("p.a", "gpu", "1m"));
  EXPECT_EQ(played.times("start", "p.b-gpu").size(), 40);
  EXPECT_EQ(tasks_at_the_end(played, "p.a-gpu"), 16);
}

TEST(Partitions, QueuesOfTasksAsLargeAsOneTakeTurnsByTheirGuarantees) {
  const Played played(R"(
    cluster.exclusive_labels = ["gpu"]
    sim.until = "100m"
    node = [{ cores = 8, memory = "8GiB" }, { name = "g", cores = 8, memory = "8GiB", labels = ["gpu"] }]
    queue = [{ path = "a", label_min.gpu = "25%" }, { path = "b", label_min.gpu = "75%" }]
    [[job]]
    name = "a"
    queue = "a"
    group = [{ count = 500, memory = "8GiB", duration = "1m", labels = ["gpu"] }]
    [[job]]
    name = "b"
    queue = "b"
    group = [{ count = 500, memory = "8GiB", duration = "1m", labels = ["gpu"] }]
  )");
  EXPECT_NEAR(static_cast<double>(played.times("start", "a").size()), 25, 3);
  EXPECT_NEAR(static_cast<double>(played.times("start", "b").size()), 75, 3);
}

TEST(Partitions, AGangAsLargeAsOneStartsBesideAStreamOfSmallTasks) {
  const Played played(queues_of_two_partitions("") +
                      backlog_on("b", "gpu", "0s", "duration = '2m'") + R"(
    [[job]]
    name = "gang"
    queue = "a"
    at = "10s"
    gang = true
    group = [{ count = 4, cores = 10, memory = "10GiB", duration = "1m", labels = ["gpu"] }]
  )");
  EXPECT_THAT(played.times("start", "gang"), ElementsAre(120, 120, 120, 120));
}

TEST(Partitions, AGangThatSpansTwoTakesItsGuaranteeInBoth) {
  const Played played(queues_of_two_partitions("preempt_after = '10s'") +
                      backlog_on("b", "gpu", "0s") + backlog_on("b", "plain", "0s") + R"(
    [[job]]
    name = "gang"
    queue = "a"
    at = "1m"
    gang = true
    group = [{ name = "launcher", cores = 1, memory = "1GiB" },
             { name = "rank", count = 4, cores = 5, memory = "5GiB", labels = ["gpu"] }]
  )");
  EXPECT_EQ(tasks_at_the_end(played, "gang"), 21);
}

TEST(Partitions, MaxLimitsThePlainNodesAndLabelMaxTheOthers) {
  const Played played(compose(R"({}
    queue = [{{ path = "a", label_min.gpu = "50%", label_max.gpu = "75%", max = "20%" }}]
  )",
                              kTwoPartitions) +
                      backlog_on("a", "plain", "0s") + backlog_on("a", "gpu", "1m"));
  EXPECT_EQ(tasks_at_the_end(played, "a-plain"), 20);
  EXPECT_EQ(tasks_at_the_end(played, "a-gpu"), 30);
  EXPECT_EQ(played.queue(1200, "a").at("share").at("cores"), 50);
  EXPECT_THAT(played.why(1200, "a-plain"), HasSubstr("20 cores (max) and uses 20 cores"));
}

TEST(Partitions, AGuaranteeIsTakenBackBeneathTheParentsLabelMax) {
  const Played played(compose(R"({}
    queue = [{{ path = "p", label_max.gpu = "50%", preempt_after = "0s" }},
             {{ path = "p.a", label_min.gpu = "75%" }}, {{ path = "p.b" }}]
  )",
                              kTwoPartitions) +
                      backlog_on("p.b", "gpu", "0s") + backlog_on("p.a", "gpu", "1m"));
  EXPECT_EQ(tasks_at_the_end(played, "p.a-gpu"), 15);
  EXPECT_EQ(tasks_at_the_end(played, "p.b-gpu"), 5);
}

TEST(Partitions, UserLimitFactorIsOfTheGuaranteeInEach) {
  const std::string queues = queues_of_two_partitions("user_limit_factor = 1");
  const Played played(queues + backlog_on("a", "plain", "0s") + backlog_on("a", "gpu", "1m"));
  EXPECT_EQ(tasks_at_the_end(played, "a-plain"), 20);
  EXPECT_EQ(tasks_at_the_end(played, "a-gpu"), 30);
  EXPECT_THAT(played.why(1200, "a-gpu"),
              HasSubstr("30 cores on nodes with the label 'gpu' (user_limit_factor) and uses 30"));
}

TEST(Partitions, UserMaxIsOfTheMaximumInEach) {
  const std::string queues = queues_of_two_partitions("user_max = '25%'");
  const Played played(queues + backlog_on("a", "plain", "0s") + backlog_on("a", "gpu", "1m"));
  EXPECT_EQ(tasks_at_the_end(played, "a-plain"), 25);
  EXPECT_EQ(tasks_at_the_end(played, "a-gpu"), 10);
}

TEST(Partitions, MinUserShareKeepsNoRoomForAUserWhoWaitsInAnother) {
  const Played played(queues_of_two_partitions("min_user_share = '25%'") + R"(
    [[job]]
    name = "ann"
    user = "ann"
    queue = "a"
    group = [{ count = 500, cores = 1, memory = "1GiB", labels = ["gpu"] }]
  )" + backlog_on("a", "plain", "1m"));
  EXPECT_EQ(tasks_at_the_end(played, "ann"), 40);
  EXPECT_EQ(tasks_at_the_end(played, "a-plain"), 100);
}

TEST(Partitions, MastersHaveTheirShareOfEach) {
  std::string jobs;
  for (const std::string_view labels : {"", "'gpu'"}) {
    for (int copy = 0; copy < 20; ++copy) {
      jobs += compose(R"([[job]]
        queue = "a"
        group = [{{ name = "m", master = true, memory = "1GiB", labels = [{0}] }},
                 {{ name = "w", memory = "1GiB", labels = [{0}] }}]
      )",
                      labels);
    }
  }
  const Played played(queues_of_two_partitions("max_master_share = 0.1") + jobs);
  const std::vector<Json> starts = played.all("start");
  const auto on_gpu_nodes = std::ranges::count_if(
      starts, [](const Json& start) { return start.value("node", "").starts_with('g'); });
  EXPECT_EQ(on_gpu_nodes, 2 * 4);
  EXPECT_EQ(std::ssize(starts) - on_gpu_nodes, 2 * 10);
}

TEST(Partitions, EachPartOfAGangCountsTowardItsOwnLimits) {
  const std::string gang = R"(
    [[job]]
    name = "gang"
    queue = "a"
    at = "1m"
    gang = true
    group = [{ name = "rank", count = 4, cores = 10, memory = "10GiB", labels = ["gpu"] },
             { name = "launcher", cores = 1, memory = "1GiB" }]
  )";
  const Played played(queues_of_two_partitions("max = '80%'") +
                      backlog_on("a", "plain", "0s", "duration = '2m'") + gang);
  EXPECT_THAT(played.times("start", "gang"), ElementsAre(120, 120, 120, 120, 120));
  EXPECT_EQ(tasks_at_the_end(played, "a-plain"), 79);
}

TEST(Partitions, AGangsHoldCountsTowardLabelMaxByItsPartOnTheLabel) {
  const Played played(compose(R"({}
    queue = [{{ path = "a", policy = "fifo", label_min.gpu = "25%", label_max.gpu = "50%" }},
             {{ path = "b" }}]
    [[job]]
    queue = "b"
    group = [{{ count = 100, cores = 1, memory = "1GiB", duration = "5m" }}]
    [[job]]
    name = "gang"
    queue = "a"
    at = "1m"
    gang = true
    group = [{{ name = "feeder", count = 2, cores = 10, memory = "10GiB" }},
             {{ name = "rank", cores = 10, memory = "10GiB", labels = ["gpu"] }}]
  )",
                              kTwoPartitions) +
                      backlog_on("a", "gpu", "2m"));
  EXPECT_THAT(played.times("start", "a-gpu"), AllOf(::testing::SizeIs(10), Each(120)));
  EXPECT_THAT(played.times("start", "gang"), ElementsAre(300, 300, 300));
}

TEST(Partitions, CoresThatSharedTasksNameInOneBoundNoReservingInAnother) {
  const Played played(queues_of_two_partitions("") + R"(
    [[job]]
    queue = "b"
    cpu = "shared"
    group = [{ count = 50, cores = 4, memory = "1GiB" }]
  )" + backlog_on("a", "gpu", "1m") +
                      backlog_on("a", "plain", "0s"));
  EXPECT_EQ(tasks_at_the_end(played, "a-gpu"), 40);
}

TEST(Partitions, WhyNamesOnlyRivalsInTheSameOne) {
  const auto job = [](std::string_view name, std::string_view at, std::string_view labels) {
    return compose(R"([[job]]
      name = "{}"
      queue = "a"
      at = "{}"
      group = [{{ count = 20, memory = "10GiB", labels = [{}] }}]
    )",
                   name, at, labels);
  };
  const Played played(queues_of_two_partitions("policy = 'fifo'\nmax_hold = '1m'") +
                      job("first", "0s", "'gpu'") + job("second", "1s", "") +
                      job("third", "2s", ""));
  EXPECT_THAT(played.why(1200, "second"), Not(HasSubstr("first in its queue")));
  EXPECT_THAT(played.why(1200, "third"), HasSubstr("job 'second' is first in its queue"));
}

TEST(Partitions, PlainNodesThatNobodyCanUseAreNoPartOfAnyShare) {
  const Played played(compose(R"({}
    queue = [{{ path = "a", preempt_after = "10s" }}, {{ path = "b" }}]
  )",
                              kTwoPartitions) +
                      backlog_on("b", "gpu", "0s") + backlog_on("a", "gpu", "1m"));
  EXPECT_EQ(tasks_at_the_end(played, "a-gpu"), 20);
}

TEST(Partitions, ExclusiveNodesThatNobodyAsksForAreNoPartOfAnyShare) {
  const Played played(compose(R"({}
    queue = [{{ path = "a", preempt_after = "10s" }}, {{ path = "b", weight = 4 }}]
  )",
                              kTwoPartitions) +
                      backlog_on("b", "plain", "0s") + backlog_on("a", "plain", "1m"));
  EXPECT_EQ(tasks_at_the_end(played, "a-plain"), 20);
}

// `b` fills the first node, which is within its share. Only that one suits the guaranteed job.
TEST(ConfinedGuarantee, TakesItsNodeWhileOthersHaveRoom) {
  for (const std::string_view asks :
       {"count = 2, memory = '4GiB', labels = ['ssd']", "memory = '8GiB'"}) {
    const Played played(compose(R"(
      sim.until = "21m"
      node = [{{ name = "big", cores = 16, memory = "10GiB", labels = ["ssd"] }},
              {{ name = "small", count = 2, cores = 16, memory = "5GiB" }}]
      queue = [{{ path = "a", min = "50%", preempt_after = "0s" }}, {{ path = "b" }}]
      [[job]]
      name = "b"
      queue = "b"
      group = [{{ count = 10, memory = "1GiB", labels = ["ssd"] }}]
      [[job]]
      name = "a"
      queue = "a"
      at = "1m"
      group = [{{ {} }}]
    )",
                                asks));
    EXPECT_THAT(played.times("start", "a"), AllOf(Not(IsEmpty()), Each(75))) << asks;
    EXPECT_EQ(played.times("preempt", "b").size(), 8) << asks;
  }
}

TEST(ConfinedGuarantee, TakesFirstFromThoseAboveTheirShareAndNeverFromAGuarantee) {
  const Played played(R"(
    sim.until = "21m"
    node = [{ name = "ssd", cores = 16, memory = "10GiB", labels = ["ssd"] },
            { name = "plain", cores = 16, memory = "10GiB" }]
    queue = [{ path = "a", min = "40%", preempt_after = "0s" }, { path = "safe", min = "20%" },
             { path = "within" }, { path = "above", weight = 0 }]
    [[job]]
    name = "safe"
    queue = "safe"
    group = [{ count = 4, memory = "1GiB", labels = ["ssd"], preempt_cost = 0 }]
    [[job]]
    name = "within"
    queue = "within"
    group = [{ count = 3, memory = "1GiB", labels = ["ssd"], preempt_cost = 0 }]
    [[job]]
    name = "above"
    queue = "above"
    at = "1s"
    group = [{ count = 13, memory = "1GiB" }]
    [[job]]
    name = "first"
    queue = "a"
    at = "1m"
    group = [{ count = 3, memory = "1GiB", labels = ["ssd"] }]
    [[job]]
    name = "second"
    queue = "a"
    at = "2m"
    group = [{ count = 5, memory = "1GiB", labels = ["ssd"] }]
  )");
  EXPECT_THAT(played.times("preempt", "above"), ElementsAre(75, 75, 75));
  EXPECT_THAT(played.times("preempt", "within"), ElementsAre(135, 135, 135));
  EXPECT_THAT(played.times("preempt", "safe"), IsEmpty());
}

}  // namespace heddle::testing
