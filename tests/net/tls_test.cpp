#include "auth/keyring.h"
#include "net/tls/channel.h"
#include "store/sqlite/sqlite_store.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

using tls::TokenKind;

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

TEST(Certificates, OfAManagerLastForDecades) {
  const auto authority = must(tls::make_authority(kIssueDay));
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

TEST(TokenText, SurvivesWrappingAndShowsAnyOtherChange) {
  const auto authority = must(tls::make_authority(kIssueDay));
  for (const std::string secret : {"\xff\xfe", "abc", "abcd"}) {
    const std::string text = must(tls::write_token({.kind = TokenKind::kJoin,
                                                    .id = "7",
                                                    .secret = secret,
                                                    .authority = authority.certificate}));
    EXPECT_THAT(text, ::testing::MatchesRegex("heddle-join-[-_A-Za-z0-9]+"));
    const auto read = must(tls::read_token(" " + text.substr(0, 80) + "\r\n" + text.substr(80)));
    EXPECT_EQ(read.kind, TokenKind::kJoin);
    EXPECT_EQ(read.id, "7");
    EXPECT_EQ(read.secret, secret);
    EXPECT_EQ(read.authority, authority.certificate);
    for (std::size_t at = std::string_view("heddle-join-").size(); at < text.size(); ++at) {
      std::string changed = text;
      changed[at] = text[at] == 'A' ? 'B' : 'A';
      EXPECT_THAT(refusal(tls::read_token(changed)), HasSubstr("cut short or changed"));
      EXPECT_THAT(refusal(tls::read_token(text.substr(0, at))), HasSubstr("cut short or changed"));
    }
  }
  EXPECT_THAT(refusal(tls::read_token("secret")), HasSubstr("not a token"));
}

class KeyringTest : public ::testing::Test {
 protected:
  std::string make(std::optional<Duration> lifetime = {},
                   const std::optional<TokenRecord>& maker = {}) {
    return must(keyring.make_token(TokenKind::kUser, "ann", kIssueDay, lifetime, maker));
  }
  Result<TokenRecord> check(const std::string& text, Duration later = {}) {
    return keyring.check_token(TokenKind::kUser, text, kIssueDay + later);
  }

  Scratch scratch;
  std::unique_ptr<Store> store = must(open_sqlite_store(scratch / "state.db"));
  Keyring keyring = must(Keyring::open(*store, kIssueDay));
};

TEST_F(KeyringTest, KeepsItsSecretsInTheStoreButNotThoseOfTokens) {
  const std::string text = make();
  EXPECT_EQ(must(keyring.secret("yarn-2", "other")), "other");
  EXPECT_EQ(must(keyring.secret("yarn", "first")), "first");

  Keyring again = must(Keyring::open(*store, kIssueDay + 1h));
  EXPECT_EQ(again.authority().key, keyring.authority().key);
  EXPECT_EQ(must(again.secret("yarn", "second")), "first");
  EXPECT_EQ(must(again.check_token(TokenKind::kUser, text, kIssueDay)).user, "ann");
  const std::string secret = must(tls::read_token(text)).secret;
  for (const auto& [name, value] : must(store->entries("token/"))) {
    EXPECT_THAT(value, ::testing::Not(HasSubstr(to_hex(secret))));
  }
}

TEST_F(KeyringTest, SaysWhyATokenFails) {
  const std::string text = make(1h);
  EXPECT_EQ(refusal(check(text, 59min)), "accepted");
  EXPECT_THAT(refusal(check(text, 2h)), HasSubstr("expired 1h ago"));

  tls::Token altered = must(tls::read_token(text));
  altered.kind = TokenKind::kJoin;
  EXPECT_THAT(
      refusal(keyring.check_token(TokenKind::kJoin, must(tls::write_token(altered)), kIssueDay)),
      HasSubstr("not a join token"));
  altered.secret = "guess";
  EXPECT_THAT(refusal(check(must(tls::write_token(altered)))), HasSubstr("is wrong"));
  altered.authority = must(tls::make_authority(kIssueDay)).certificate;
  EXPECT_THAT(refusal(check(must(tls::write_token(altered)))), HasSubstr("another cluster's"));

  EXPECT_THAT(refusal(keyring.revoke_token(altered.id.substr(0, 4))), HasSubstr("no token"));
  must(keyring.revoke_token(altered.id));
  EXPECT_THAT(refusal(check(text)), HasSubstr("was revoked"));
  EXPECT_THAT(must(keyring.list_tokens()), IsEmpty());
}

TEST_F(KeyringTest, ATokenDoesNotOutliveTheOneItWasMadeWith) {
  const TokenRecord first = must(check(make(1h)));
  const TokenRecord second = must(check(make(std::nullopt, first)));
  const std::string third = make(9h, second);
  EXPECT_EQ(second.expires, first.expires);
  EXPECT_EQ(must(check(third)).expires, first.expires);
  EXPECT_EQ(must(check(make(1min, first))).expires, kIssueDay + 1min);

  must(keyring.revoke_token(first.id));
  EXPECT_THAT(refusal(check(third)), HasSubstr("revoked with " + first.id));
  EXPECT_THAT(must(keyring.list_tokens()), IsEmpty());
}

TEST_F(KeyringTest, BoundsTheLiveTokensAndDropsTheDead) {
  for (std::size_t i = 0; i < kMaxTokensPerUser; ++i) make(1h);
  EXPECT_THAT(refusal(keyring.make_token(TokenKind::kUser, "ann", kIssueDay, 1h)),
              HasSubstr("the limit"));
  const std::string lasting = must(keyring.make_token(TokenKind::kUser, "bob", kIssueDay, {}));

  for (int hour = 1; hour <= 10; ++hour) {
    must(keyring.make_token(TokenKind::kUser, "ann", kIssueDay + (hour * 1h), 1min));
  }
  EXPECT_EQ(must(store->entries("token/")).size(), 102U);
  EXPECT_EQ(refusal(check(lasting, 11h)), "accepted");
}

}  // namespace
}  // namespace heddle::testing
