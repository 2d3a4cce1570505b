#include "net/address.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(Subnet, HoldsItsOwnAddressesAlone) {
  const auto holds = [](const char* network, const char* address) {
    return must(parse_subnet(network)).holds(address);
  };
  EXPECT_TRUE(holds("10.1.128.0/17", "10.1.255.255"));
  EXPECT_FALSE(holds("10.1.128.0/17", "10.1.127.255"));
  EXPECT_TRUE(holds("10.1.2.3", "::ffff:10.1.2.3"));
  EXPECT_FALSE(holds("10.1.2.3", "10.1.2.2"));
  EXPECT_TRUE(holds("fd00:1::/64", "fd00:1::9"));
  EXPECT_FALSE(holds("fd00:1::/64", "fd00:1:0:1::9"));
  EXPECT_TRUE(holds("0.0.0.0/0", "192.0.2.1"));
  EXPECT_FALSE(holds("0.0.0.0/0", "fd00::1"));
  EXPECT_FALSE(holds("::/0", "192.0.2.1"));
  EXPECT_FALSE(holds("::/0", "host"));
}

TEST(Subnet, ThatIsMistypedIsRefused) {
  for (const char* const written : {"", "10.1/16", "10.0.0.0/33", "10.0.0.0/", "::/-1", "a.org"}) {
    EXPECT_THAT(refusal(parse_subnet(written)), HasSubstr("is not a network")) << written;
  }
  EXPECT_THAT(refusal(parse_subnet("10.1.2.3/2")), HasSubstr("bits set after the first 2"));
}

}  // namespace heddle::testing
