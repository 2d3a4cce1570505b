#include "store/sqlite/sqlite_store.h"
#include "support/unit/unit_test.h"
#include "yarn/delegation/delegation_tokens.h"
#include "yarn/delegation/renewer_process.h"
#include "yarn/records/credentials.h"

#include <rapidcheck/gtest.h>

namespace heddle::testing {
namespace {

class YarnDelegationTokens : public ::testing::Test {
 protected:
  yarn::DelegationTokens open() { return must(yarn::DelegationTokens::open(*store, {})); }
  yarn::pb::TokenProto issue(const char* renewer, Duration at = {}) {
    return must(tokens.issue(ann, "ann@EXAMPLE.COM", renewer, Time(at)));
  }

  Scratch scratch;
  std::unique_ptr<Store> store = must(open_sqlite_store(scratch / "state.db"));
  yarn::DelegationTokens tokens = open();
  User ann{.name = "ann"};
  User bo{.name = "bo"};
  User cy{.name = "cy"};
};

TEST_F(YarnDelegationTokens, LastADayFromEachRenewalAndAWeekAtMost) {
  const yarn::pb::TokenProto token = issue("bo");
  EXPECT_EQ(must(tokens.check(token, Time(24h - 1ms))).user, "ann");
  EXPECT_THAT(refusal(tokens.check(token, Time(24h))), HasSubstr("has expired"));
  for (Duration at = 20h; at <= 140h; at += 20h) {
    EXPECT_EQ(must(tokens.renew(bo, token, Time(at))), Time(at + 24h));
  }
  EXPECT_EQ(must(tokens.renew(bo, token, Time(160h))), Time(168h));
  EXPECT_THAT(refusal(tokens.renew(bo, token, Time(168h))), HasSubstr("has expired"));
}

TEST_F(YarnDelegationTokens, TheRenewerRenewsAndItOrTheOwnerCancels) {
  const yarn::pb::TokenProto token = issue("bo");
  EXPECT_THAT(refusal(tokens.renew(ann, token, Time())), HasSubstr("'ann' may not renew"));
  EXPECT_THAT(refusal(tokens.cancel(cy, token, Time())), HasSubstr("'cy' may not cancel"));
  EXPECT_THAT(refusal(tokens.renew(User(), issue(""), Time())), HasSubstr("has no renewer"));
  EXPECT_TRUE(tokens.renew(std::nullopt, token, Time()));
  EXPECT_TRUE(tokens.cancel(bo, token, Time()));
  EXPECT_THAT(refusal(tokens.find(token.identifier(), Time())), HasSubstr("was cancelled"));
  EXPECT_TRUE(tokens.cancel(ann, issue("bo"), Time()));
}

TEST_F(YarnDelegationTokens, NeedTheirOwnPasswordAndIdentifier) {
  yarn::pb::TokenProto token = issue("ann");
  auto identifier = must(yarn::parse_delegation_identifier(token.identifier()));
  identifier.set_owner("bo");
  EXPECT_FALSE(tokens.find(identifier.SerializeAsString(), Time()));
  token.set_password(issue("ann").password());
  EXPECT_FALSE(tokens.renew(ann, token, Time()));
  EXPECT_FALSE(tokens.cancel(ann, token, Time()));
}

TEST_F(YarnDelegationTokens, OutlastARestartAndLeaveTheStoreWhenTheyAreDead) {
  const yarn::pb::TokenProto renewed = issue("bo");
  const yarn::pb::TokenProto left = issue("bo");
  const yarn::pb::TokenProto cancelled = issue("bo");
  must(tokens.renew(bo, renewed, Time(20h)));
  must(tokens.cancel(ann, cancelled, Time(20h)));
  tokens = open();
  EXPECT_TRUE(tokens.check(left, Time(20h)));
  EXPECT_FALSE(tokens.check(cancelled, Time(20h)));
  EXPECT_TRUE(tokens.check(renewed, Time(30h)));
  EXPECT_EQ(must(yarn::parse_delegation_identifier(issue("", 30h).identifier())).sequence(), 4);
  EXPECT_EQ(must(store->entries("secret/")).size(), 2U);
}

TEST_F(YarnDelegationTokens, AreLimitedForEachUser) {
  tokens = must(yarn::DelegationTokens::open(*store, {}, /*most_per_user=*/2));
  issue("");
  issue("", 1h);
  EXPECT_THAT(refusal(tokens.issue(ann, "ann", "", Time(2h))), HasSubstr("which is the limit"));
  EXPECT_TRUE(tokens.issue(bo, "bo", "", Time(2h)));
  EXPECT_TRUE(tokens.issue(ann, "ann", "", Time(24h)));
}

TEST(YarnDelegation, AMastersTokenIsNotTakenForOne) {
  yarn::pb::NMTokenIdentifierProto identifier;
  identifier.mutable_attempt()->set_number(1);
  identifier.set_user("ann");
  identifier.set_key_id(1);
  EXPECT_FALSE(yarn::parse_delegation_identifier(identifier.SerializeAsString()));
}

TEST(YarnDelegation, AnAnswerThatMakesNoSenseIsAFailure) {
  EXPECT_EQ(yarn::parse_chore_result("done 5").expires, Time(5ms));
  EXPECT_EQ(yarn::parse_chore_result("refused it is gone").cause, "it is gone");
  for (const char* const words : {"", "done", "done -1", "done soon", "unknown", "what"}) {
    EXPECT_EQ(yarn::parse_chore_result(words).kind, ChoreResult::Kind::kFailed) << words;
  }
}

RC_GTEST_PROP(YarnDelegation, TokensReadBackWholeOrNotAtAll,
              (const std::string& identifier, const std::string& password, std::uint8_t padding)) {
  yarn::pb::CredentialsProto credentials;
  yarn::pb::TokenProto& token = *credentials.add_tokens()->mutable_token();
  token.set_identifier(identifier + std::string(padding, '\xff'));
  token.set_password(password);
  token.set_kind("kind");
  token.set_service("host:1");
  const std::string text = yarn::token_text(token);
  RC_ASSERT(must(yarn::parse_token_text(text)).SerializeAsString() == token.SerializeAsString());
  RC_ASSERT(!yarn::parse_token_text(text.substr(0, *rc::gen::inRange(0UL, text.size()))));
  const std::string file = yarn::write_credentials(credentials);
  RC_ASSERT(yarn::token_text(must(yarn::parse_credentials(file)).tokens(0).token()) == text);
  RC_ASSERT(!yarn::parse_credentials(file.substr(0, *rc::gen::inRange(1UL, file.size()))));
}

}  // namespace
}  // namespace heddle::testing
