#include "base/base64.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(Base64, ReadsBackInBothAlphabets) {
  EXPECT_EQ(to_base64("\xfb\xff"), "+/8=");
  EXPECT_EQ(to_base64url("\xfb\xff"), "-_8");
  EXPECT_EQ(from_base64url("+/8="), "\xfb\xff");
  for (std::string bytes; bytes.size() < 8; bytes += bytes.size() % 2 == 0 ? '\0' : '\xfe') {
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
    EXPECT_EQ(from_base64url(to_base64url(bytes)), bytes);
  }
}

TEST(Base64, RefusesWhatIsNoDigit) {
  for (const char* text : {"YQ", "-_8=", "Y Q=", "YQ==YQ==", "YWJ\xff"}) {
    EXPECT_FALSE(from_base64(text)) << text;
  }
}

}  // namespace heddle::testing
