// Where gangs, rules, limits, classes and preemption meet, as scenarios.

#include "sim/played.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(SimInterplay, RoomFreedByHalfAGangIsKeptAcrossAReload) {
  const Played played(R"(
    node = [{ cores = 8, memory = "8GiB" }]
    queue = [{ path = "a", weight = 99, preempt_after = "0s" }, { path = "c" }]
    job = [{ name = "v", queue = "a", gang = true, grace = "30s", group = [
             { name = "x", cores = 4, checkpoint = "1s" }, { name = "y", cores = 4 }] },
           { name = "hi", queue = "a", at = "10s", priority = 5, group = [{ cores = 8 }] },
           { name = "other", queue = "c", at = "12s", group = [{ cores = 2 }] }]
    event = [{ at = "15s", set_queue = { path = "c", weight = 1 } }])");
  EXPECT_THAT(played.times("start", "hi"), ElementsAre(40));
}

TEST(SimInterplay, AWaitingIdleJobDelaysNoOtherClass) {
  const Played played(R"(
    node = [{ cores = 8, memory = "8GiB" }]
    job = [{ name = "base", group = [{ memory = "4GiB", duration = "20s" }] },
           { name = "idle", at = "1s", cpu = "idle", group = [{ memory = "6GiB" }] },
           { name = "small", at = "2s", group = [{ memory = "2GiB" }] },
           { name = "large", at = "3s", group = [{ memory = "6GiB" }] }])");
  EXPECT_THAT(played.times("start", "small"), ElementsAre(2));
  EXPECT_THAT(played.times("start", "large"), ElementsAre(20));
  EXPECT_THAT(played.all("notice"), IsEmpty());
}

TEST(SimInterplay, VictimsOnOneNodeAlsoMakeRoomUnderAParentsMax) {
  const Played played(R"(
    node = [{ count = 2, cores = 4, memory = "64GiB" }]
    queue = [{ path = "p", preempt_after = "0s", max.cores = 8 }, { path = "p.a" }, { path = "p.b" }]
    job = [{ name = "a1", queue = "p.a", group = [{ cores = 2, count = 2, spread = "node" }] },
           { name = "a2", queue = "p.a", at = "5s", group = [{ cores = 2, count = 2, spread = "node" }] },
           { name = "b", queue = "p.b", at = "10s", group = [{ cores = 4 }] }])");
  EXPECT_THAT(played.times("start", "b"), ElementsAre(25));
}

TEST(SimInterplay, AGangOfSeveralShapesPreemptsWhereOnlyOnePackingFits) {
  const Played played(R"(
    node = [{ name = "n1", cores = 4, memory = "16GiB" }, { name = "n2", cores = 4, memory = "4GiB" }]
    queue = [{ path = "default", preempt_after = "0s" }]
    job = [{ name = "l1", group = [{ cores = 4, prefer_nodes = ["n1"] }] },
           { name = "l2", group = [{ cores = 4, preempt_cost = 2 }] },
           { name = "gang", at = "10s", gang = true, priority = 5, group = [
             { name = "x", cores = 4 }, { name = "y", cores = 2, memory = "6GiB" }] }])");
  EXPECT_THAT(played.times("start", "gang"), ElementsAre(25, 25));
}

TEST(SimInterplay, AGangsHoldKeepsOffWhatItAvoids) {
  const Played played(R"(
    node = [{ cores = 4, memory = "8GiB" }]
    job = [{ name = "s1", group = [{ cores = 1, tags = ["batch"], duration = "25s" }] },
           { name = "gang", at = "5s", gang = true, group = [{ cores = 1, count = 2, avoid = ["batch"] }] },
           { name = "s2", at = "20s", group = [{ cores = 1, tags = ["batch"], duration = "25s" }] }])");
  EXPECT_THAT(played.times("start", "gang"), ElementsAre(25, 25));
}

TEST(SimInterplay, AJobThatWaitsForCompanyTakesNoShareAndBlocksNobody) {
  const Played played(R"(
    node = [{ cores = 8, memory = "8GiB" }]
    queue = [{ path = "default", policy = "fifo", backfill = false }]
    job = [{ name = "client", group = [{ cores = 1, with = ["db"] }] },
           { name = "db", at = "10s", group = [{ cores = 1, tags = ["db"] }] }]
    event = [{ at = "5s", snapshot = true }])");
  EXPECT_EQ(played.job(5, "client").at("share").at("cores"), 0);
  EXPECT_THAT(played.why(5, "client"), HasSubstr("lacks a task to be with ('db')"));
  EXPECT_THAT(played.times("start", "client"), ElementsAre(10));
}

TEST(SimInterplay, AGangsOwnHoldIsNotCountedAgainstIt) {
  const Played played(R"(
    node = [{ count = 4, cores = 4, memory = "8GiB" }]
    job = [{ name = "x", group = [{ cores = 4 }] },
           { name = "gang", at = "1s", gang = true, group = [{ cores = 4, count = 4 }] }]
    event = [{ at = "5s", snapshot = true }])");
  EXPECT_THAT(played.why(5, "gang"), StartsWith("3 of its gang's 4 tasks fit now"));
}

TEST(SimInterplay, APreferenceNeverKeepsAGangFromStarting) {
  const Played played(R"(
    node = [{ name = "n1", cores = 2, memory = "8GiB" }, { name = "n2", cores = 8, memory = "8GiB" }]
    job = [{ name = "gang", gang = true, group = [
             { name = "ps", cores = 1, tags = ["ps"], prefer_nodes = ["n1"] },
             { name = "worker", cores = 2, with = ["ps"] }] }])");
  EXPECT_THAT(played.nodes("start", "gang"), ElementsAre("n2", "n2"));
}

TEST(SimInterplay, RulesMakeQueuesThatTheSummaryStillKnowsAtTheEnd) {
  const Played played(R"(
    node = [{ cores = 8, memory = "8GiB" }]
    queue = [{ path = "root", template.max_lifetime = "1m" }]
    placement = [{ queue = "%primary_group.%user", create = true, create_parent = true }]
    job = [{ name = "a", user = "ann", user_groups = ["eng", "ops"], group = [{ count = 8 }] },
           { name = "b", user = "bo", user_groups = ["eng"], group = [{ duration = "5s" }] }]
    event = [{ at = "2s", set_queue = { path = "default", weight = 2 } }, { at = "3s", snapshot = true }])");
  EXPECT_EQ(played.queue(3, "eng.bo")["used"]["memory_mib"], 1024);
  EXPECT_THAT(played.times("done", "a"), ElementsAre(60));
  EXPECT_EQ(played.summary["queues"]["eng"]["jobs"], 2);
  EXPECT_EQ(played.summary["queues"]["eng.ann"]["cancelled"], 1);
}

}  // namespace heddle::testing
