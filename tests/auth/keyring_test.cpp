#include "auth/keyring.h"
#include "store/sqlite/sqlite_store.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

namespace {

using tls::TokenKind;

constexpr Time kKeyringDay{std::chrono::days(20'000)};

TEST(TokenText, SurvivesWrappingAndShowsAnyOtherChange) {
  const auto authority = must(tls::make_authority(kKeyringDay));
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
    return must(keyring.make_token(TokenKind::kUser, "ann", kKeyringDay, lifetime, maker));
  }
  Result<TokenRecord> check(const std::string& text, Duration later = {}) {
    return keyring.check_token(TokenKind::kUser, text, kKeyringDay + later);
  }

  Scratch scratch;
  std::unique_ptr<Store> store = must(open_sqlite_store(scratch / "state.db"));
  Keyring keyring = must(Keyring::open(*store, kKeyringDay));
};

TEST_F(KeyringTest, KeepsItsSecretsInTheStoreButNotThoseOfTokens) {
  const std::string text = make();
  EXPECT_EQ(must(keyring.secret("yarn-2", "other")), "other");
  EXPECT_EQ(must(keyring.secret("yarn", "first")), "first");

  Keyring again = must(Keyring::open(*store, kKeyringDay + 1h));
  EXPECT_EQ(again.authority().key, keyring.authority().key);
  EXPECT_EQ(must(again.secret("yarn", "second")), "first");
  EXPECT_EQ(must(again.check_token(TokenKind::kUser, text, kKeyringDay)).user, "ann");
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
      refusal(keyring.check_token(TokenKind::kJoin, must(tls::write_token(altered)), kKeyringDay)),
      HasSubstr("not a join token"));
  altered.secret = "guess";
  EXPECT_THAT(refusal(check(must(tls::write_token(altered)))), HasSubstr("is wrong"));
  altered.authority = must(tls::make_authority(kKeyringDay)).certificate;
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
  EXPECT_EQ(must(check(make(1min, first))).expires, kKeyringDay + 1min);

  must(keyring.revoke_token(first.id));
  EXPECT_THAT(refusal(check(third)), HasSubstr("revoked with " + first.id));
  EXPECT_THAT(must(keyring.list_tokens()), IsEmpty());
}

TEST_F(KeyringTest, BoundsTheLiveTokensAndDropsTheDead) {
  for (std::size_t i = 0; i < kMaxTokensPerUser; ++i) make(1h);
  EXPECT_THAT(refusal(keyring.make_token(TokenKind::kUser, "ann", kKeyringDay, 1h)),
              HasSubstr("the limit"));
  const std::string lasting = must(keyring.make_token(TokenKind::kUser, "bob", kKeyringDay, {}));

  for (int hour = 1; hour <= 10; ++hour) {
    must(keyring.make_token(TokenKind::kUser, "ann", kKeyringDay + (hour * 1h), 1min));
  }
  EXPECT_EQ(must(store->entries("token/")).size(), 102U);
  EXPECT_EQ(refusal(check(lasting, 11h)), "accepted");
}

}  // namespace
}  // namespace heddle::testing
