#include "cli/attached/repeat_filter.h"

#include <gtest/gtest.h>

namespace heddle::testing {

TEST(RepeatFilter, PrintsOnlyWhatGoesBeyondEarlierAttempts) {
  const std::string start(100'000, 'a');
  RepeatFilter filter;
  EXPECT_EQ(filter.pass(start + "b"), start + "b");
  filter.begin_attempt();
  EXPECT_EQ(filter.pass(start), "");
  EXPECT_FALSE(filter.is_exact());
  filter.begin_attempt();
  EXPECT_EQ(filter.pass("a"), "");
  EXPECT_EQ(filter.pass(start.substr(1) + "bc"), "c");
  EXPECT_TRUE(filter.is_exact());
}

TEST(RepeatFilter, NoticesADifferenceEarlyOrLate) {
  RepeatFilter early;
  early.pass("step 1\n");
  early.begin_attempt();
  EXPECT_EQ(early.pass("step "), "");
  EXPECT_EQ(early.pass("2\n"), "step 2\n");
  EXPECT_FALSE(early.is_exact());

  const std::string start(100'000, 'a');
  RepeatFilter late;
  late.pass(start + "b");
  late.begin_attempt();
  late.pass(start + "c");
  EXPECT_FALSE(late.is_exact());
}

}  // namespace heddle::testing
