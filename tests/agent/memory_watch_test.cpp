// Plain files stand in for a v2 cgroup.

#include "agent/cgroups/memory_watch.h"

#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(MemoryWatch, SamplesThePeakWhereTheKernelKeepsNone) {
  const Scratch folder;
  MemoryWatch watch({.version = 2, .memory = folder.path()}, 1000);
  for (const char* const bytes : {"300\n", "700\n", "200\n"}) {
    folder.write("memory.current", bytes);
    watch.check(/*is_alarmed=*/true);
  }
  EXPECT_FALSE(watch.has_exact_peak());
  EXPECT_EQ(watch.sampled_peak_bytes(), 700);

  folder.write("memory.peak", "900\n");
  watch.check(/*is_alarmed=*/true);
  EXPECT_EQ(watch.next_check(), MemoryWatch::Clock::time_point::max());
}

TEST(MemoryWatch, BlamesTheTaskOnlyIfItsOwnLimitWasReached) {
  const Scratch folder;
  const auto shortage_after = [&](std::string_view events) {
    folder.write("memory.events", events);
    return MemoryWatch({.version = 2, .memory = folder.path()}, 1000).find_shortage();
  };
  EXPECT_EQ(shortage_after("max 40\noom 0\noom_kill 0\n"), Shortage::kNone);
  EXPECT_EQ(shortage_after("max 40\noom 1\noom_kill 2\n"), Shortage::kOfTask);
  EXPECT_EQ(shortage_after("max 40\noom 0\noom_kill 2\n"), Shortage::kOfNode);
}

}  // namespace heddle::testing
