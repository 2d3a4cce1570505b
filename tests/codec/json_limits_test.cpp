#include "codec/json_limits.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(JsonLimits, CountsOnlyWhatIsOutsideStrings) {
  EXPECT_TRUE(check_json_size(R"(["a,b,c,d"])", 2));
  EXPECT_TRUE(check_json_size(R"(["\",,,\\\",,,"])", 2));
  EXPECT_TRUE(check_json_size(R"(["never closed,,,\)", 2));
  EXPECT_FALSE(check_json_size(R"(["\\",1,2])", 2));
  EXPECT_FALSE(check_json_size(R"(["",1,2])", 2));
}

}  // namespace heddle::testing
