#include "auth/claimed_names.h"
#include "core/lifecycle/access.h"
#include "support/child.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

TEST(YarnTrust, OnlyRootAndProxyUsersActForOthersAndOnlyRootForRoot) {
  const User livy{.name = "livy", .uid = 900};
  EXPECT_TRUE(check_may_impersonate({.uid = 0}, "ann", {}));
  EXPECT_TRUE(check_may_impersonate(livy, "ann", {"livy"}));
  EXPECT_FALSE(check_may_impersonate(livy, "ann", {}));
  EXPECT_TRUE(check_may_become(livy, {.uid = 1000}));
  EXPECT_FALSE(check_may_become(livy, {.uid = 0}));
}

TEST(YarnTrust, NoSystemAccountCanBeClaimed) {
  for (const std::uint32_t uid : {0U, 1U, 999U, 60'001U, 65'534U}) {
    EXPECT_FALSE(check_may_be_claimed({.uid = uid})) << uid;
  }
  for (const std::uint32_t uid : {1000U, 60'000U, 1'500'000U}) {
    EXPECT_TRUE(check_may_be_claimed({.uid = uid})) << uid;
  }
}

TEST(YarnTrust, LocalCallerWhomTheKernelCannotNameIsNotTakenForARemoteOne) {
  const YarnConfig config{.trusted_networks = {must(parse_subnet("0.0.0.0/0"))}};
  EXPECT_THAT(refusal(identify_claimant(config, {.address = "127.0.0.1"}, "ann")),
              HasSubstr("the kernel cannot say"));
}

TEST(YarnTrust, ForwardedConnectionIsNotRootsWhereverItsAddressIsTrusted) {
  const YarnConfig config{.trusted_networks = {must(parse_subnet("192.0.2.0/24"))}};
  for (const char* const address : {"127.0.0.1", "192.0.2.1"}) {
    const Peer peer{.uid = 0, .address = address, .may_be_forwarded = true};
    EXPECT_THAT(refusal(identify_claimant(config, peer, "")), HasSubstr("passing on another's"));
    EXPECT_THAT(refusal(check_may_be_node(config, peer)), HasSubstr("passing on another's"));
  }
}

}  // namespace heddle::testing
