// Placement rules and gangs, as scenarios.

#include <set>

#include "sim/played.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

using ::testing::Each;
using ::testing::UnorderedElementsAre;

// Nodes of 4 cores: a1 and a2 in one rack, b1 to b3 in another of that zone, and c1 in a zone
// apart.
Played in_racks(std::string_view rest) {
  return Played(compose(R"(
    node = [{{ name = "a", count = 2, cores = 4, memory = "1TiB", rack = "a", zone = "east", labels = ["ssd"] }},
            {{ name = "b", count = 3, cores = 4, memory = "1TiB", rack = "b", zone = "east" }},
            {{ name = "c", count = 1, cores = 4, memory = "1TiB", rack = "c", zone = "west", labels = ["ssd", "sla"] }}]
    {})",
                        rest));
}

Played alone_in_racks(std::string_view keys) {
  return in_racks(compose("job = [{{ name = 'j', {} }}]\nevent = [{{ snapshot = true }}]", keys));
}

// The rack of each start, in alphabetical order.
std::string racks_of(const Played& played, std::string_view job = "j") {
  std::multiset<char> racks;
  for (const std::string& node : played.nodes("start", job)) racks.insert(node[0]);
  return {racks.begin(), racks.end()};
}

TEST(SimPlacement, AllLabelsMustBeOnTheNode) {
  EXPECT_EQ(racks_of(alone_in_racks("group = [{ count = 9, cores = 4, labels = ['ssd'] }]")),
            "aac");
  EXPECT_EQ(racks_of(alone_in_racks("group = [{ count = 9, cores = 4, labels = ['ssd', 'sla'] }]")),
            "c");
}

TEST(SimPlacement, AnExclusiveLabelAdmitsOnlyThoseWhoAskAndTheIdle) {
  const Played played = in_racks(R"(
    cluster.exclusive_labels = ["sla"]
    job = [{ name = "j", group = [{ count = 6, cores = 4 }] },
           { name = "asks", at = "1s", group = [{ cores = 1, labels = ["sla"] }] },
           { name = "idle", at = "2s", cpu = "idle", group = [{ count = 6, spread = "node" }] }]
    event = [{ snapshot = true }]
  )");
  EXPECT_EQ(racks_of(played), "aabbb");
  EXPECT_THAT(played.why(0, "j"), HasSubstr("1 node has an exclusive label"));
  EXPECT_EQ(racks_of(played, "asks"), "c");
  EXPECT_EQ(racks_of(played, "idle"), "aabbbc");
}

TEST(SimPlacement, SpreadAllowsOneTaskInEachPlace) {
  const Played by_node = alone_in_racks("group = [{ count = 9, cores = 1, spread = 'node' }]");
  EXPECT_THAT(by_node.nodes("start", "j"),
              UnorderedElementsAre("a1", "a2", "b1", "b2", "b3", "c1"));
  EXPECT_THAT(by_node.why(0, "j"), HasSubstr("spread"));
  EXPECT_EQ(racks_of(alone_in_racks("group = [{ count = 9, cores = 1, spread = 'rack' }]")), "abc");
  EXPECT_THAT(racks_of(alone_in_racks("group = [{ count = 9, spread = 'zone' }]")),
              ::testing::AnyOf("ac", "bc"));
}

TEST(SimPlacement, APlaceIsOpenAgainWhenItsTaskEnds) {
  const Played played =
      alone_in_racks("group = [{ count = 5, spread = 'zone', duration = '10s' }]");
  EXPECT_THAT(played.times("start", "j"), ElementsAre(0, 0, 10, 10, 20));
}

TEST(SimPlacement, MaxPerNodeBoundsEachGroupApart) {
  EXPECT_EQ(racks_of(alone_in_racks(R"(group = [
    { name = "x", count = 9, cores = 1, max_per_node = 2, labels = ["sla"] },
    { name = "y", count = 9, cores = 1, max_per_node = 1, labels = ["sla"] }])")),
            "ccc");
}

TEST(SimPlacement, AvoidBindsBothSides) {
  const Played played(R"(
    node = [{ cores = 8, memory = "1TiB" }]
    job = [{ name = "quiet", group = [{ avoid = ["noisy"], duration = "10s" }] },
           { name = "noisy", at = "1s", group = [{ tags = ["noisy"], duration = "10s" }] },
           { name = "later", at = "11s", group = [{ avoid = ["noisy"] }] }]
    event = [{ at = "1s", snapshot = true }]
  )");
  EXPECT_THAT(played.times("start", "noisy"), ElementsAre(10));
  EXPECT_THAT(played.why(1, "noisy"), HasSubstr("avoid"));
  EXPECT_THAT(played.times("start", "later"), ElementsAre(20));
}

TEST(SimPlacement, TasksThatAvoidTheirOwnTagKeepApart) {
  EXPECT_EQ(
      racks_of(alone_in_racks("group = [{ count = 9, cores = 1, tags = ['db'], avoid = ['db'] }]")),
      "aabbbc");
}

TEST(SimPlacement, WithWaitsForATaskThatHasTheTag) {
  const Played played = in_racks(R"(
    job = [{ name = "j", group = [{ count = 2, cores = 1, with = ["cache"] }] },
           { name = "cache", at = "5s", group = [{ cores = 1, tags = ["cache"], labels = ["sla"] }] }]
    event = [{ snapshot = true }]
  )");
  EXPECT_THAT(played.why(0, "j"), HasSubstr("cache"));
  EXPECT_THAT(played.times("start", "j"), ElementsAre(5, 5));
  EXPECT_EQ(racks_of(played), "cc");
}

TEST(SimPlacement, NearKeepsAllOfAJobsTasksInOnePlace) {
  EXPECT_EQ(
      racks_of(alone_in_racks("gang = true, near = 'rack', group = [{ count = 3, cores = 4 }]")),
      "bbb");
  EXPECT_EQ(racks_of(alone_in_racks("near = 'rack', group = [{ count = 3, cores = 4 }]")), "bbb");
  EXPECT_EQ(racks_of(alone_in_racks("near = 'zone', group = [{ count = 6, cores = 4 }]")), "aabbb");
  EXPECT_EQ(racks_of(alone_in_racks(R"(near = "node", gang = true, group = [
    { name = "x", cores = 1 }, { name = "y", cores = 2, labels = ["sla"] }])")),
            "cc");
  const Played too_wide =
      alone_in_racks("gang = true, near = 'rack', group = [{ count = 4, cores = 4 }]");
  EXPECT_EQ(racks_of(too_wide), "");
  EXPECT_THAT(too_wide.why(0, "j"), HasSubstr("rack"));
}

TEST(SimPlacement, NearChoosesAPlaceThatSuitsEveryGroup) {
  EXPECT_EQ(racks_of(alone_in_racks(R"(near = "rack", group = [
    { name = "x", cores = 1 }, { name = "y", cores = 2, labels = ["sla"] }])")),
            "cc");
}

TEST(SimPlacement, PreferNearTakesTheFewestRacks) {
  for (const std::string_view gang : {"true", "false"}) {
    const auto racks = [&](int count) {
      return racks_of(alone_in_racks(compose(
          "gang = {}, prefer_near = 'rack', group = [{{ count = {}, cores = 4 }}]", gang, count)));
    };
    EXPECT_EQ(racks(3), "bbb") << gang;
    EXPECT_EQ(racks(5), "aabbb") << gang;
    EXPECT_EQ(racks(6), "aabbbc") << gang;
  }
}

TEST(SimPlacement, PreferNodesWaitsOnlyBriefly) {
  const auto behind = [](std::string_view duration) {
    return in_racks(compose(R"(
      job = [{{ name = "first", group = [{{ cores = 4, prefer_nodes = ["b2"], duration = "{}" }}] }},
             {{ name = "j", at = "1s", group = [{{ cores = 4, prefer_nodes = ["b2"] }}] }}]
    )",
                            duration));
  };
  const Played soon = behind("2s");
  EXPECT_THAT(soon.times("start", "j"), ElementsAre(2));
  EXPECT_THAT(soon.nodes("start", "j"), ElementsAre("b2"));
  EXPECT_THAT(behind("1h").times("start", "j"), ElementsAre(::testing::Lt(30)));
}

TEST(SimPlacement, ReservedWorkIsPackedAndSharedWorkIsSpread) {
  const std::vector<std::string> packed =
      alone_in_racks("group = [{ count = 4, cores = 1 }]").nodes("start", "j");
  EXPECT_THAT(packed, Each(packed.at(0)));
  EXPECT_EQ(racks_of(alone_in_racks("group = [{ count = 6 }]")), "aabbbc");
}

TEST(SimPlacement, GpusAreLeftCoresUnlessRoomyNodesAreScarce) {
  const auto among = [](int count) {
    return Played(compose(R"(
      node = [{{ name = "n", count = {}, cores = 8, memory = "1TiB", resources.gpu = 4 }}]
      job = [{{ name = "j", group = [{{ count = 2, cores = 4, resources.gpu = 1 }}] }}]
    )",
                          count))
        .nodes("start", "j");
  };
  EXPECT_THAT(among(100), ElementsAre("n1", "n2"));
  EXPECT_THAT(among(2), ElementsAre("n1", "n1"));
}

TEST(SimGang, GroupsOfSeveralShapesFindTheOneWayToFit) {
  EXPECT_EQ(racks_of(alone_in_racks(R"(gang = true, group = [
    { name = "any", count = 3, cores = 4 }, { name = "fast", count = 2, cores = 3, labels = ["ssd"] },
    { name = "small", cores = 1, with = ["db"] },
    { name = "db", cores = 3, tags = ["db"], labels = ["sla"] }])")),
            "aabbbcc");
}

TEST(SimGang, SmallJobsDoNotStarveIt) {
  std::string toml = R"(
    queue = [{ path = "default", policy = "fifo" }]
    node = [{ count = 2, cores = 2, memory = "1TiB" }]
    [[job]]
    name = "gang"
    at = "32s"
    gang = true
    group = [{ count = 2, cores = 2 }]
  )";
  for (int at = 0; at <= 150; at += 5) {
    toml += compose("[[job]]\nat = '{}s'\ngroup = [{{ cores = 1, duration = '20s' }}]\n", at);
  }
  EXPECT_THAT(Played(toml).times("start", "gang"), ElementsAre(50, 50));
}

TEST(SimGang, OnlyAJobThatEndsInTimePassesIt) {
  const Played played(R"(
    queue = [{ path = "default", policy = "fifo" }]
    node = [{ count = 2, cores = 2, memory = "1TiB" }]
    job = [{ name = "first", time_limit = "60s", group = [{ cores = 2, duration = "60s" }] },
           { name = "gang", at = "1s", gang = true, group = [{ count = 2, cores = 2, duration = "10s" }] },
           { name = "slow", at = "2s", time_limit = "90s", group = [{ cores = 1, duration = "90s" }] },
           { name = "quick", at = "3s", time_limit = "30s", group = [{ cores = 1, duration = "30s" }] }]
  )");
  EXPECT_THAT(played.times("start", "quick"), ElementsAre(3));
  EXPECT_THAT(played.times("start", "gang"), ElementsAre(60, 60));
  EXPECT_THAT(played.times("start", "slow"), ElementsAre(70));
}

TEST(SimGang, ItStartsAgainWholeWhenANodeIsLost) {
  const Played played(R"(
    node = [{ name = "n", count = 3, cores = 4, memory = "1TiB" }]
    job = [{ name = "j", gang = true, group = [{ name = "long", count = 2, cores = 4, duration = "60s" },
                                               { name = "brief", cores = 1, duration = "5s" }] }]
    event = [{ at = "20s", node_down = "n1" }, { at = "50s", node_up = "n1" }]
  )");
  EXPECT_THAT(played.times("lost", "j"), ElementsAre(20));
  EXPECT_THAT(played.times("stop", "j"), ElementsAre(20));
  EXPECT_THAT(played.times("start", "j"), ElementsAre(0, 0, 0, 50, 50, 50));
  EXPECT_THAT(played.times("done", "j"), ElementsAre(110));
  EXPECT_EQ(played.summary.at("succeeded"), 1);
  EXPECT_EQ(played.summary.at("lost_work_core_s"), 2 * 4 * 20);
}

TEST(SimGang, AMembersOwnFailureUsesOneRetry) {
  const Played played = alone_in_racks(
      "gang = true, retries = 1, time_limit = '10s', group = [{ count = 2, cores = 4 }]");
  EXPECT_THAT(played.times("start", "j"), ElementsAre(0, 0, 10, 10));
  EXPECT_THAT(played.times("stop", "j"), ElementsAre(10, 10, 20, 20));
  EXPECT_EQ(played.summary.at("failed"), 1);
}

TEST(SimGang, OneAboveItsQueuesMaxIsRefused) {
  const Played played = in_racks(R"(
    queue = [{ path = "default", max.cores = 8 }]
    job = [{ name = "gang", gang = true, group = [{ count = 3, cores = 3 }] },
           { name = "loose", group = [{ count = 3, cores = 3 }] }]
  )");
  EXPECT_THAT(played.times("reject", "gang"), ElementsAre(0));
  EXPECT_THAT(played.all("reject").at(0).value("reason", ""),
              ::testing::AllOf(HasSubstr("9"), HasSubstr("8")));
  EXPECT_THAT(played.times("start", "loose"), ElementsAre(0, 0));
}

TEST(SimPlacement, RulesThatContradictEachOtherAreRefused) {
  for (const std::string_view keys : {
           "group = [{ avoid = ['x'], with = ['x'] }]",
           "gang = true, near = 'node', group = [{ count = 2, spread = 'node' }]",
           "gang = true, near = 'rack', group = [{ count = 2, spread = 'zone' }]",
           "gang = true, near = 'node', group = [{ count = 3, max_per_node = 2 }]",
           R"(gang = true, near = 'node', group = [{ name = 'a', tags = ['x'] },
                                                   { name = 'b', avoid = ['x'] }])",
       }) {
    EXPECT_THAT(alone_in_racks(keys).times("reject", "j"), ElementsAre(0)) << keys;
  }
}

}  // namespace
}  // namespace heddle::testing
