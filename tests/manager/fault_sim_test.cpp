#include "faults/simulation.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(FaultSim, AClockJumpJustAfterAFailedCommitSilencesNoMaster) {
  EXPECT_EQ(faults::simulate(31'120).violation, "");
}

TEST(FaultSim, EveryPromiseIsKeptAndTheHardCasesOccur) {
  faults::Coverage total;
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    const faults::Verdict verdict = faults::simulate(seed);
    ASSERT_EQ(verdict.violation, "");
    for (const auto& [what, times] : verdict.coverage) total[what] += times;
  }
  for (const char* const what :
       {"fault: manager crashed between commit and orders",
        "fault: manager frozen between commit and orders",
        "fault: write stored but reported as failed", "state: write of a deposed leader refused",
        "state: attempt given up with its node", "state: attempt preempted",
        "state: fenced task stopped by its lease", "state: unfenced task has two attempts alive",
        "state: order to start never arrived", "state: removed or replaced node refused",
        "state: worker launched", "state: interval charged", "state: credit acknowledged",
        "world: only managers fail", "state: task frozen", "state: task thawed",
        "state: frozen task killed", "state: orphan killed by the guard",
        "state: cancelled job has a stray process"}) {
    EXPECT_GT(total[what], 0) << what;
  }
}

TEST(FaultSim, SeedReplaysItsStory) {
  const auto story = [] {
    std::vector<std::string> lines;
    faults::simulate(7, [&](const std::string& line) { lines.push_back(line); });
    return lines;
  };
  const std::vector<std::string> first = story();
  EXPECT_GT(first.size(), 20);
  EXPECT_EQ(story(), first);
}

TEST(FaultSim, BrokenInvariantNamesTheSeed) {
  const auto break_it = [](const std::string& /*line*/) { ensure(false, "it holds"); };
  EXPECT_DEATH(faults::simulate(7, break_it), "seed 7 has stopped the process; `fault_sim 7`");
}

}  // namespace heddle::testing
