#include "auth/sign_ins.h"

#include "store/sqlite/sqlite_store.h"
#include "support/scratch.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

class SigningIn : public ::testing::Test {
 protected:
  SignIns at(Duration since) { return {*store, grant, nullptr, Time(since)}; }

  std::string code_at(Duration since, std::uint32_t uid = 7) {
    const User user{.name = "ann", .uid = uid, .group_names = {"ops"}};
    return must(at(since).make_code({.caller = {.user = user}})).text;
  }

  std::string session_at(Duration since, std::uint32_t uid = 7) {
    return must(at(since).redeem(code_at(since, uid), {.loopback_uid = uid})).text;
  }

  Scratch scratch;
  std::unique_ptr<Store> store = must(open_sqlite_store(scratch / "state.db"));
  TokenGrant grant;
};

TEST_F(SigningIn, CodesAndSessionsExpire) {
  const std::string code = code_at({});
  EXPECT_EQ(at(kSignInCodeLifetime).redeem(code, {.loopback_uid = 7}).error().cause,
            "the code has expired");
  const std::string token = session_at({});
  EXPECT_THAT(must(at(kSignInLifetime - Duration(1)).identify(token)).user.group_names,
              ::testing::ElementsAre("ops"));
  EXPECT_EQ(at(kSignInLifetime).identify(token).error().cause, "the session has expired");

  session_at(kSignInLifetime);
  EXPECT_EQ(must(store->entries("code/")).size(), 0U);
  EXPECT_EQ(must(store->entries("session/")).size(), 1U);
}

TEST_F(SigningIn, CodeIsNoTokenAndNeedsABrowserThatTheKernelKnows) {
  const std::string code = code_at({});
  EXPECT_FALSE(at({}).identify("heddle-session-" + code));
  EXPECT_EQ(at({}).redeem(code, {}).error().code, ErrorCode::kForbidden);
  EXPECT_TRUE(at({}).redeem(code, {.loopback_uid = 7}));
}

TEST_F(SigningIn, OneSessionTooManyEndsThatUsersOldest) {
  const std::string others = session_at({}, 77);
  const std::string first = session_at(Duration(1));
  const std::string second = session_at(Duration(2));
  for (std::size_t count = 2; count <= kMaxSignInsPerUser; ++count) session_at(Duration(3));
  EXPECT_FALSE(at(Duration(3)).identify(first));
  EXPECT_TRUE(at(Duration(3)).identify(second));
  EXPECT_TRUE(at(Duration(3)).identify(others));
}

}  // namespace heddle::testing
