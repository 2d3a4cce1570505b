#include "yarn/rm/serve.h"
#include "store/sqlite/sqlite_store.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(YarnIds, TermsShareNoTimestampEvenIfTheClockGoesBack) {
  const Scratch scratch;
  const auto store = must(open_sqlite_store(scratch / "state.db"));
  EXPECT_EQ(must(yarn::reserve_timestamps(*store, Time(5000ms))), 5000);
  EXPECT_EQ(must(yarn::reserve_timestamps(*store, Time(4000ms))), 105'000);
  EXPECT_EQ(must(yarn::reserve_timestamps(*store, Time(900s))), 900'000);
}

}  // namespace heddle::testing
