#include "auth/authority.h"

#include "auth/keyring.h"
#include "store/sqlite/sqlite_store.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

constexpr Time kRotationDay{std::chrono::days(20'000)};

TEST(Rotation, FormerKeyStillSpeaksForNodesButForNoManager) {
  const Authority first{must(tls::make_authority(kRotationDay)), {}};
  const Authority second = must(first.rotated({}, 1h, kRotationDay));
  const std::string key = must(tls::public_key_of(must(tls::make_key())));
  const auto issued_as = [&](tls::Role role) {
    return must(tls::issue(first, {.role = role, .name = "n"}, key, kRotationDay, 1h));
  };
  EXPECT_TRUE(must(second.verify(issued_as(tls::Role::kNode), kRotationDay)).is_from_former);
  EXPECT_FALSE(second.verify(issued_as(tls::Role::kManager), kRotationDay));
  EXPECT_FALSE(second.verify(second.former.at(0).bridge, kRotationDay));
}

TEST(Rotation, NewHostIsNamedOnceNoFormerAuthorityForbidsIt) {
  const Authority first{must(tls::make_authority(kRotationDay)), {}};
  Authority second = must(first.rotated({.hosts = {"head2"}}, 1h, kRotationDay));
  EXPECT_FALSE(second.may_vouch_for("head2"));
  second.former.clear();
  EXPECT_TRUE(second.may_vouch_for("head2"));
}

TEST(Rotation, OldTokenEndsWithItsAuthorityWhateverItsTextSays) {
  const Scratch folder;
  const auto store = must(open_sqlite_store(folder / "state.db"));
  Keyring keyring = must(Keyring::open(*store, kRotationDay));
  const auto make = [&] {
    return must(keyring.make_token(tls::TokenKind::kUser, "ann", kRotationDay, {}));
  };
  const auto verdict_on = [&](const std::string& text) {
    return refusal(keyring.check_token(tls::TokenKind::kUser, text, kRotationDay));
  };
  const std::string oldest = make();
  must(keyring.rotate_authority(1h, kRotationDay, {}));
  const std::string older = make();
  must(keyring.rotate_authority(2h, kRotationDay, {}));

  must(keyring.retire_authorities(kRotationDay + 1h, kRotationDay, {}));
  EXPECT_EQ(verdict_on(older), "accepted");
  EXPECT_THAT(verdict_on(oldest), HasSubstr("its authority has been retired"));
  tls::Token altered = must(tls::read_token(oldest));
  altered.authority = keyring.authority().certificate;
  EXPECT_THAT(verdict_on(must(tls::write_token(altered))), HasSubstr("was revoked"));
}

}  // namespace heddle::testing
