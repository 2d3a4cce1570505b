#include "net/tls/certificates.h"
#include "net/tls/channel.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

constexpr Time kIssueDay{std::chrono::days(20'000)};

Time real_now() {
  return Time(std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch()));
}

tls::Identity node_identity(const tls::Identity& authority, const std::string& name, Time now) {
  const std::string key = must(tls::make_key());
  return {.key = key,
          .certificate = must(tls::issue(authority, {.name = name, .hosts = {name}},
                                         must(tls::public_key_of(key)), now, 1h))};
}

// What the server hears of a client that trusts `authority`.
Result<std::string> greet(const tls::Identity& server, const tls::Identity& authority) {
  auto near = must(tls::Channel::connect(must(tls::client_context(authority.certificate))));
  auto far = must(tls::Channel::accept(must(tls::server_context(server))));
  std::string heard;
  TRY(far.receive(near.take_output(), heard));
  TRY(near.receive(far.take_output(), heard));
  TRY(near.send("hello"));
  for (const char byte : near.take_output()) TRY(far.receive({&byte, 1}, heard));
  return heard;
}

TEST(Certificates, CarryAnyNameOfANode) {
  const auto authority = must(tls::make_authority(kIssueDay));
  std::string longest;
  while (longest.size() < 256) longest += "é";
  for (const std::string& name : {std::string("a"), longest, std::string("x,CN=heddle manager"),
                                  std::string("heddle manager"), std::string("a\0b", 3)}) {
    const auto node = node_identity(authority, name, kIssueDay);
    const auto facts = must(tls::verify(authority.certificate, node.certificate, kIssueDay));
    EXPECT_EQ(facts.name, name);
    EXPECT_EQ(facts.role, tls::Role::kNode);
    EXPECT_EQ(facts.public_key, must(tls::public_key_of(node.key)));
    EXPECT_EQ(facts.issued, kIssueDay);
    EXPECT_EQ(facts.expires, kIssueDay + 1h);
  }
}

TEST(Certificates, AreRefusedWithTheCause) {
  const auto authority = must(tls::make_authority(kIssueDay));
  const auto other = must(tls::make_authority(kIssueDay));
  const std::string own = node_identity(authority, "n", kIssueDay).certificate;
  const auto verdict = [&](const std::string& certificate, Time now) {
    return refusal(tls::verify(authority.certificate, certificate, now));
  };
  EXPECT_EQ(verdict(own, kIssueDay - 1h), "accepted");
  EXPECT_THAT(verdict(own, kIssueDay - 25h), HasSubstr("not yet valid"));
  EXPECT_THAT(verdict(own, kIssueDay + 3h), HasSubstr("expired 2h ago"));
  EXPECT_THAT(verdict("", kIssueDay), HasSubstr("no certificate"));
  EXPECT_THAT(verdict("rubbish", kIssueDay), HasSubstr("not a certificate"));
  EXPECT_THAT(verdict(authority.certificate, kIssueDay), HasSubstr("the authority's own"));
  EXPECT_THAT(verdict(node_identity(other, "n", kIssueDay).certificate, kIssueDay),
              HasSubstr("another cluster's authority"));
  EXPECT_THAT(refusal(tls::issue(authority, {.name = "n"}, "rubbish", kIssueDay, 1h)),
              HasSubstr("not a public key"));
}

TEST(Certificates, OfAManagerLastAsLongAsTheAuthority) {
  const auto authority = must(tls::make_authority(kIssueDay, {.lifetime = std::chrono::years(50)}));
  const auto manager = must(tls::make_manager_identity(
      authority, {"head.example", "10.0.0.1", "::1", "odd, name", ""}, kIssueDay));
  const Time later = kIssueDay + std::chrono::years(49);
  EXPECT_EQ(must(tls::verify(authority.certificate, manager.certificate, later)).role,
            tls::Role::kManager);
}

TEST(Channel, TrustsOnlyTheManagersOfItsAuthority) {
  const Time now = real_now();
  const auto authority = must(tls::make_authority(now));
  const auto manager = must(tls::make_manager_identity(authority, {}, now));
  EXPECT_EQ(must(greet(manager, authority)), "hello");

  const auto foreign = greet(manager, must(tls::make_authority(now)));
  ASSERT_FALSE(foreign);
  EXPECT_EQ(foreign.error().code, ErrorCode::kUnauthenticated);
  const auto node = greet(node_identity(authority, std::string(tls::kManagerName), now), authority);
  ASSERT_FALSE(node);
  EXPECT_EQ(node.error().code, ErrorCode::kUnauthenticated);
}

}  // namespace
}  // namespace heddle::testing
