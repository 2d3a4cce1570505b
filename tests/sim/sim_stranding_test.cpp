// Work that needs no GPU keeps off the nodes that have some, for as long as plain ones will do.

#include "sim/played.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

using ::testing::Each;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

// The plain nodes have 16 cores in all. The GPU node, which has a rack to itself, comes first.
Played beside_gpus(int gpu_node_cores, std::string_view jobs) {
  return Played(compose(R"(
    node = [{{ name = "gpu", cores = {}, memory = "32GiB", resources.gpu = 4, rack = "g" }},
            {{ name = "plain", count = 2, cores = 8, memory = "64GiB", rack = "p" }}]
    job = [{}]
    event = [{{ at = "5s", snapshot = true }}])",
                        gpu_node_cores, jobs));
}

TEST(SimStranding, PlainNodesGoFirstInEveryClassAndUnderEveryRule) {
  for (const char* const cpu : {"reserved", "shared", "idle"}) {
    for (const char* const rule :
         {"", "gang = true,", "near = 'rack',", "near = 'node',", "prefer_near = 'rack',",
          "gang = true, near = 'rack',", "gang = true, near = 'node',"}) {
      // Packing is drawn to the smallest node, and spreading to the largest.
      for (const int cores : {6, 64}) {
        SCOPED_TRACE(compose("{} {} {}", cpu, rule, cores));
        const Played played = beside_gpus(cores, compose(R"(
          {{ name = "cpu", cpu = "{}", {} group = [{{ count = 6, cores = 1, memory = "4GiB" }}] }},
          {{ name = "train", at = "1s", group = [{{ cores = 6, memory = "32GiB", resources.gpu = 4 }}] }})",
                                                         cpu, rule));
        EXPECT_THAT(played.nodes("start", "cpu"), Each(StartsWith("plain")));
        EXPECT_EQ(played.nodes("start", "cpu").size(), 6U);
        EXPECT_THAT(played.times("start", "train"), ElementsAre(1));
      }
    }
  }
}

TEST(SimStranding, AMasterAndItsWorkersTakePlainNodesFirst) {
  const Played played = beside_gpus(64, R"(
    { name = "app", cpu = "shared", group = [{ name = "master", master = true, cores = 1 },
                                             { name = "worker", count = 7, cores = 2 }] })");
  EXPECT_THAT(played.nodes("start", "app"), Each(StartsWith("plain")));
  EXPECT_EQ(played.nodes("start", "app").size(), 8U);
}

TEST(SimStranding, ANodeWhoseGpusAreAllBusyStillComesAfterPlainOnes) {
  const Played played = beside_gpus(6, R"(
    { name = "first", group = [{ cores = 1, resources.gpu = 4, duration = "2s" }] },
    { name = "cpu", at = "1s", group = [{ count = 5, cores = 1 }] },
    { name = "second", at = "3s", group = [{ cores = 6, resources.gpu = 4 }] })");
  EXPECT_THAT(played.nodes("start", "cpu"), Each(StartsWith("plain")));
  EXPECT_THAT(played.times("start", "second"), ElementsAre(3));
}

TEST(SimStranding, AGpuNodesSpareCpuIsUsedOnceThePlainNodesHaveNone) {
  for (const char* const cpu : {"reserved", "shared", "idle"}) {
    const Played played = beside_gpus(
        64, compose("{{ name = 'cpu', cpu = '{}', group = [{{ count = 4, cores = 8 }}] }}", cpu));
    EXPECT_THAT(played.nodes("start", "cpu"),
                UnorderedElementsAre("plain1", "plain2", "gpu", "gpu"))
        << cpu;
  }
}

}  // namespace
}  // namespace heddle::testing
