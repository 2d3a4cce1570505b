#include "base/text.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(Hex, ReadsBackEveryByteInEitherCase) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(from_hex(to_hex(bytes)), bytes);
  EXPECT_EQ(from_hex("0aFf"), "\n\xff");
  EXPECT_EQ(from_hex(""), "");
}

TEST(Hex, RefusesWhatIsNotPairsOfDigits) {
  for (const char* const text : {"a", "abc", "0g", "g0", "00 1", "\xff\xff"}) {
    EXPECT_FALSE(from_hex(text)) << text;
  }
}

}  // namespace heddle::testing
