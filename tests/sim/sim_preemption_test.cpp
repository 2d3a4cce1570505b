// Who may take whose room, and which victims go, as scenarios.

#include "sim/played.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

// One node of 8 cores, and an hour, in which anything that would go back and forth has time to.
Played on_eight_cores(std::string_view rest) {
  return Played(compose("sim.until = '1h'\nnode = [{{ cores = 8, memory = '8GiB' }}]\n{}", rest));
}

// Each notice as "10 victim for taker by ground".
std::vector<std::string> notices_of(const Played& played) {
  std::vector<std::string> lines;
  for (const Json& each : played.all("notice")) {
    lines.push_back(compose("{} {} for {} by {}", each.value("t", 0.0), each.value("job", ""),
                            each.value("taker", ""), each.value("ground", "")));
  }
  return lines;
}

// Queue A fills the node with four tasks, and at 10 s queue B wants as many.
Played between_queues(std::string_view keys_of_a, std::string_view keys_of_b) {
  return on_eight_cores(compose(R"(
    queue = [{{ path = "A"{} }}, {{ path = "B"{} }}]
    job = [{{ name = "a", queue = "A", grace = "10s", group = [{{ count = 4, cores = 2 }}] }},
           {{ name = "b", queue = "B", at = "10s", group = [{{ count = 4, cores = 2 }}] }}]
  )",
                                keys_of_a, keys_of_b));
}

TEST(SimPreemption, IsOffWithoutTheTakersPreemptAfter) {
  EXPECT_THAT(notices_of(between_queues(", preempt_after = '0s'", ", min.cores = 8")), IsEmpty());
}

TEST(SimPreemption, AQueueTakesItsShareBackAfterItsWait) {
  const Played played = between_queues("", ", preempt_after = '30s'");
  EXPECT_THAT(notices_of(played), ElementsAre("40 a for b by share", "40 a for b by share"));
  EXPECT_THAT(played.times("start", "b"), ElementsAre(50, 50));
}

TEST(SimPreemption, AQueueTakesItsGuaranteeBack) {
  const Played played = between_queues("", ", preempt_after = '0s', min.cores = 6");
  EXPECT_THAT(notices_of(played), ::testing::Each("10 a for b by guarantee"));
  EXPECT_THAT(played.times("start", "b"), ElementsAre(20, 20, 20));
}

TEST(SimPreemption, AQueueThatIsNotPreemptibleKeepsItsRoom) {
  EXPECT_THAT(
      notices_of(between_queues(", preemptible = false", ", preempt_after = '0s', min.cores = 6")),
      IsEmpty());
}

TEST(SimPreemption, TheVictimsQueueBoundsItsGrace) {
  const Played played = between_queues(", max_grace = '3s'", ", preempt_after = '0s'");
  EXPECT_THAT(played.times("preempt", "a"), ElementsAre(13, 13));
}

TEST(SimPreemption, OnlyAGuaranteeTakesAGangBelowItsShare) {
  const auto with_min = [](int cores) {
    return on_eight_cores(compose(R"(
      queue = [{{ path = "root", preempt_after = "0s" }}, {{ path = "A" }}, {{ path = "B", min.cores = {} }}]
      job = [{{ name = "a", queue = "A", gang = true, grace = "10s", group = [{{ count = 2, cores = 4 }}] }},
             {{ name = "b", queue = "B", at = "10s", group = [{{ cores = 2, duration = "30s" }}] }}]
    )",
                                  cores));
  };
  EXPECT_THAT(notices_of(with_min(0)), IsEmpty());
  const Played played = with_min(2);
  EXPECT_THAT(played.times("notice", "a"), ElementsAre(10, 10));
  EXPECT_THAT(played.times("preempt", "a"), ElementsAre(20, 20));
  EXPECT_THAT(played.times("start", "a"), ElementsAre(0, 0, 50, 50));
  EXPECT_EQ(played.summary.at("lost_work_core_s"), 8 * 20);
}

TEST(SimPreemption, QueuesAreComparedBeneathTheirCommonAncestor) {
  const Played played = on_eight_cores(R"(
    queue = [{ path = "root", preempt_after = "0s" }, { path = "P.a" }, { path = "P.b" }, { path = "Q" }]
    job = [{ name = "a", queue = "P.a", group = [{ count = 2, cores = 2 }] },
           { name = "q", queue = "Q", at = "5s", group = [{ count = 2, cores = 2 }] },
           { name = "b", queue = "P.b", at = "10s", group = [{ count = 2, cores = 2 }] }]
  )");
  EXPECT_THAT(notices_of(played), ElementsAre("10 a for b by share"));
}

TEST(SimPreemption, PriorityCountsInsideOneLeafOnly) {
  const Played played = on_eight_cores(R"(
    queue = [{ path = "root", preempt_after = "0s" }, { path = "A" }, { path = "B" }]
    job = [{ name = "own", queue = "A", priority = 5, group = [{ cores = 4 }] },
           { name = "other", queue = "B", at = "5s", group = [{ cores = 4 }] },
           { name = "high", queue = "A", priority = 9, at = "10s", group = [{ count = 2, cores = 4 }] }]
  )");
  EXPECT_THAT(notices_of(played), ElementsAre("10 own for high by priority"));
}

// One job fills the node's memory, and at 10 s another wants three times as much.
Played inside_a_leaf(std::string_view keys, int priority = 0) {
  return on_eight_cores(compose(R"(
    queue = [{{ path = "default", preempt_after = "0s", {} }}]
    job = [{{ name = "old", grace = "10s", group = [{{ count = 8 }}] }},
           {{ name = "new", at = "10s", priority = {}, group = [{{ count = 24 }}] }}]
  )",
                                keys, priority));
}

TEST(SimPreemption, DemandWeightsTakeRoomBackInsideALeaf) {
  EXPECT_EQ(inside_a_leaf("demand_weight = 'none'").times("start", "new"),
            std::vector<double>(4, 20));
  const Played played = inside_a_leaf("demand_weight = 'linear'");
  EXPECT_EQ(played.times("start", "new"), std::vector<double>(6, 20));
  EXPECT_EQ(played.summary.at("preemptions"), 6);
}

TEST(SimPreemption, ThereIsNoShareGroundInsideAFifoOrTurnaroundLeaf) {
  EXPECT_THAT(notices_of(inside_a_leaf("policy = 'fifo'")), IsEmpty());
  EXPECT_THAT(notices_of(inside_a_leaf("policy = 'turnaround'")), IsEmpty());
  EXPECT_EQ(inside_a_leaf("policy = 'fifo'", 1).summary.at("preemptions"), 8);
}

TEST(SimPreemption, APriorityThatIsAFactorTakesOnlyItsShare) {
  EXPECT_EQ(notices_of(inside_a_leaf("priority_mode = 'factor'", 2)),
            std::vector<std::string>(6, "10 old for new by share"));
}

TEST(SimPreemption, AgeGivesNoGround) {
  EXPECT_THAT(notices_of(inside_a_leaf("policy = 'fifo', age_step = '1m'")), IsEmpty());
}

TEST(SimPreemption, TheIdleClassYieldsToAllAfterItsGrace) {
  const Played played = on_eight_cores(R"(
    job = [{ name = "idle", cpu = "idle", priority = 9, grace = "10s", group = [{ count = 2, memory = "4GiB" }] },
           { name = "work", at = "10s", group = [{ memory = "4GiB", duration = "30s" }] }]
  )");
  EXPECT_THAT(notices_of(played), ElementsAre("10 idle for work by idle"));
  EXPECT_THAT(played.times("start", "work"), ElementsAre(20));
  EXPECT_THAT(played.times("start", "idle"), ElementsAre(0, 0, 50));
}

TEST(SimPreemption, TheIdleClassTakesRoomFromNoOtherClass) {
  const Played played = on_eight_cores(R"(
    queue = [{ path = "default", preempt_after = "0s" }]
    job = [{ name = "work", group = [{ count = 8 }] },
           { name = "idle", cpu = "idle", priority = 9, at = "10s", group = [{}] }]
  )");
  EXPECT_THAT(notices_of(played), IsEmpty());
}

TEST(SimPreemption, SharedWorkIsNotKilledForCpu) {
  const Played played = on_eight_cores(R"(
    queue = [{ path = "A" }, { path = "B", min.cores = 8, preempt_after = "0s" }]
    job = [{ name = "a", queue = "A", cpu = "shared", group = [{ count = 4, cores = 2 }] },
           { name = "b", queue = "B", at = "10s", group = [{ cores = 8 }] }]
  )");
  EXPECT_THAT(played.times("start", "b"), ElementsAre(10));
  EXPECT_THAT(notices_of(played), IsEmpty());
}

// An old job and a young one have half of the node each, and at 100 s two cores are wanted.
std::vector<std::string> victims_among(std::string_view old_keys, std::string_view young_keys) {
  return notices_of(on_eight_cores(compose(R"(
    queue = [{{ path = "default", policy = "fifo", preempt_after = "0s", max_preempt_cost = 10 }}]
    job = [{{ name = "old", {} }}, {{ name = "young", at = "40s", {} }},
           {{ name = "new", at = "100s", priority = 9, group = [{{ cores = 2 }}] }}]
  )",
                                           old_keys, young_keys)));
}

TEST(SimPreemption, VictimsAreThoseThatLoseLeast) {
  constexpr std::string_view kPlain = "group = [{ count = 2, cores = 2 }]";
  const auto old = ElementsAre("100 old for new by priority");
  const auto young = ElementsAre("100 young for new by priority");
  EXPECT_THAT(victims_among(kPlain, kPlain), young);
  EXPECT_THAT(victims_among(kPlain, "group = [{ count = 2, cores = 2, preempt_cost = 2 }]"), old);
  EXPECT_THAT(victims_among(kPlain, "group = [{ cores = 4 }]"), old);
  EXPECT_THAT(victims_among(kPlain, "gang = true, group = [{ count = 2, cores = 2 }]"), old);
  // Both costs are lowered to the queue's maximum.
  EXPECT_THAT(victims_among("group = [{ count = 2, cores = 2, preempt_cost = 10 }]",
                            "group = [{ count = 2, cores = 2, preempt_cost = 90 }]"),
              young);
}

TEST(SimPreemption, AYoungGangIsTheCheapestRoomForManyTasks) {
  const auto for_tasks = [](int count) {
    return notices_of(on_eight_cores(compose(R"(
      queue = [{{ path = "default", policy = "fifo", preempt_after = "0s" }}]
      job = [{{ name = "old", group = [{{ count = 4, cores = 1 }}] }},
             {{ name = "gang", at = "40s", gang = true, group = [{{ count = 4, cores = 1 }}] }},
             {{ name = "new", at = "100s", priority = 9, group = [{{ count = {}, cores = 1 }}] }}]
    )",
                                             count)));
  };
  EXPECT_EQ(for_tasks(2), std::vector<std::string>(2, "100 old for new by priority"));
  EXPECT_EQ(for_tasks(3), std::vector<std::string>(4, "100 gang for new by priority"));
}

TEST(SimPreemption, AGangsVictimsAreAllInTheRackThatLosesLeast) {
  const Played played(R"(
    queue = [{ path = "default", policy = "fifo", preempt_after = "0s" }]
    node = [{ name = "a", count = 2, cores = 4, memory = "1TiB", rack = "a" },
            { name = "b", count = 2, cores = 4, memory = "1TiB", rack = "b" }]
    job = [{ name = "oldest", group = [{ cores = 4, prefer_nodes = ["a1"] }] },
           { name = "middle", at = "80s", grace = "10s", group = [{ count = 2, cores = 4, prefer_nodes = ["b1", "b2"] }] },
           { name = "newest", at = "99s", group = [{ cores = 4 }] },
           { name = "gang", at = "100s", priority = 9, gang = true, near = "rack", group = [{ count = 2, cores = 4 }] }]
  )");
  EXPECT_EQ(notices_of(played), std::vector<std::string>(2, "100 middle for gang by priority"));
  EXPECT_THAT(played.times("start", "gang"), ElementsAre(110, 110));
}

TEST(SimPreemption, ANearJobStartsInItsNextPlaceOnlyOnceItHasLeftTheLast) {
  const Played played(R"(
    queue = [{ path = "default", preempt_after = "0s" }]
    node = [{ name = "big", cores = 8, memory = "4GiB" },
            { name = "small", cores = 8, memory = "3GiB", labels = ["small"] }]
    job = [{ name = "low", grace = "1s", group = [{ labels = ["small"] }] },
           { name = "near", at = "1s", priority = 1, near = "node", group = [{ count = 7 }] },
           { name = "high", at = "10s", priority = 5, group = [{ memory = "4GiB" }] }]
  )");
  EXPECT_THAT(played.times("start", "near"), ElementsAre(1, 1, 1, 1, 25, 25, 25));
}

// A task fills the node, and gets notice at 10 s.
Played during_a_notice(std::string_view rest) {
  return on_eight_cores(compose(R"(
    queue = [{{ path = "default", preempt_after = "0s" }}]
    [[job]]
    name = "low"
    grace = "10s"
    group = [{{ cores = 8 }}]
    [[job]]
    name = "taker"
    at = "10s"
    priority = 5
    group = [{{ cores = 8, duration = "30s" }}]
    {})",
                                rest));
}

TEST(SimPreemption, ALaterHigherPriorityTakesTheFreedRoom) {
  const Played played = during_a_notice(R"([[job]]
    name = "later"
    at = "15s"
    priority = 9
    group = [{ cores = 8, duration = "30s" }])");
  EXPECT_THAT(played.times("start", "later"), ElementsAre(20));
  EXPECT_THAT(played.times("start", "taker"), ElementsAre(50));
  EXPECT_EQ(played.all("notice").size(), 1);
}

TEST(SimPreemption, AVictimQueuesAgainInItsOldPlace) {
  const Played played =
      during_a_notice("[[job]]\nname = 'peer'\nat = '5s'\ngroup = [{ cores = 8 }]");
  EXPECT_THAT(played.times("start", "low"), ElementsAre(0, 50));
  EXPECT_THAT(played.times("start", "peer"), IsEmpty());
}

TEST(SimPreemption, AKillIsCalledOffWhenItsGroundGoes) {
  const Played played =
      during_a_notice("[[event]]\nat = '15s'\nset_job = { name = 'low', priority = 9 }");
  EXPECT_THAT(played.times("notice", "low"), ElementsAre(10));
  EXPECT_THAT(played.all("preempt"), IsEmpty());
}

TEST(SimPreemption, AVictimThatIsCancelledIsStopped) {
  const Played played = during_a_notice("[[event]]\nat = '15s'\ncancel = 'low'");
  EXPECT_THAT(played.times("stop", "low"), ElementsAre(15));
  EXPECT_THAT(played.times("start", "taker"), ElementsAre(15));
  EXPECT_EQ(played.summary.at("preemptions"), 0);
}

TEST(SimPreemption, AVictimMayBeLostWithItsNode) {
  const Played played = during_a_notice(
      "[[event]]\nat = '15s'\nnode_down = 'node'\n[[event]]\nat = '30s'\nnode_up = 'node'");
  EXPECT_THAT(played.times("lost", "low"), ElementsAre(15));
  EXPECT_THAT(played.times("start", "taker"), ElementsAre(30));
  EXPECT_THAT(played.times("start", "low"), ElementsAre(0, 60));
}

TEST(SimPreemption, AKillIsCalledOffWhenOtherRoomFrees) {
  const Played played = on_eight_cores(R"(
    queue = [{ path = "default", preempt_after = "0s" }]
    job = [{ name = "low", grace = "10s", group = [{ cores = 4 }] },
           { name = "high", priority = 9, group = [{ cores = 4, duration = "15s" }] },
           { name = "taker", at = "10s", priority = 5, group = [{ cores = 4 }] }]
  )");
  EXPECT_THAT(played.times("start", "taker"), ElementsAre(15));
  EXPECT_THAT(played.all("preempt"), IsEmpty());
}

}  // namespace
}  // namespace heddle::testing
