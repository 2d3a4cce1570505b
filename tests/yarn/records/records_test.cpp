#include "support/unit/unit_test.h"
#include "yarn/records/credentials.h"
#include "yarn/records/ids.h"
#include "yarn/records/launch_checks.h"
#include "yarn/records/parse_message.h"

namespace heddle::testing {

namespace pb = yarn::pb;

TEST(YarnCredentials, ReadBackWithLongFieldsAndTrailingZeros) {
  pb::CredentialsProto credentials;
  credentials.add_tokens()->mutable_token()->set_identifier(std::string(300, 'i'));
  credentials.add_secrets()->set_secret(std::string(200, 's'));
  const std::string file = yarn::write_credentials(credentials);
  EXPECT_THAT(to_hex(file), StartsWith("484454530001008e012c69"));
  EXPECT_EQ(yarn::write_credentials(must(yarn::parse_credentials(file + std::string(9, '\0')))),
            file);
  EXPECT_FALSE(yarn::parse_credentials(file.substr(0, 100)));
}

TEST(YarnRequests, LinksMustStayInsideButMayHaveAnyScheme) {
  const auto check = [](const std::vector<std::string>& names, const char* scheme = "file") {
    pb::ContainerLaunchContextProto context;
    context.add_command("true");
    for (const std::string& name : names) {
      pb::StringLocalResourceMapProto& link = *context.add_links();
      link.set_name(name);
      link.mutable_resource()->mutable_url()->set_scheme(scheme);
    }
    return refusal(yarn::check_launch_context(context));
  };
  EXPECT_EQ(check({"a/b", "a/c", "d"}), "accepted");
  for (const char* const name : {"/etc/x", "../x", "a/../../x", "", "d/below"}) {
    EXPECT_THAT(check({"d", name}), HasSubstr("leaves the container's folder")) << name;
  }
  EXPECT_EQ(check({"a"}, "s3a"), "accepted");
  EXPECT_THAT(check({"a"}, ""), HasSubstr("has no valid URL"));
}

TEST(YarnMessages, ThoseOfTooManyPartsAreRefusedUnread) {
  std::string tokens;
  for (int token = 0; token < 1'000'000; ++token) tokens += std::string_view("\x0a\x00", 2);
  EXPECT_THAT(refusal(yarn::parse_message<pb::CredentialsProto>(tokens)),
              HasSubstr("more than the limit of 250000"));
  pb::CredentialsProto large;
  large.add_secrets()->set_secret(std::string(4'000'000, 'r'));
  EXPECT_EQ(refusal(yarn::parse_message<pb::CredentialsProto>(large.SerializeAsString())),
            "accepted");
  for (int token = 0; token <= 10'000; ++token) large.add_tokens();
  EXPECT_FALSE(yarn::parse_credentials(yarn::write_credentials(large)));
}

TEST(YarnIds, AreTheirAskersAlone) {
  yarn::ApplicationIds ids;
  const pb::ApplicationIdProto anns = ids.issue({.uid = 1}, Time(5ms));
  EXPECT_EQ(yarn::to_text(anns), "application_5_0001");
  EXPECT_EQ(yarn::to_text(ids.issue({.uid = 2}, Time(5ms))), "application_6_0001");
  EXPECT_TRUE(ids.may_use({.uid = 1}, anns));
  EXPECT_FALSE(ids.may_use({.uid = 2}, anns));
}

TEST(YarnIds, OfATermStayInItsRangeWhateverTheClockSays) {
  yarn::ApplicationIds ids(700);
  EXPECT_EQ(yarn::to_text(ids.issue({.uid = 1}, Time(9000ms))), "application_700_0001");
  EXPECT_EQ(yarn::to_text(ids.issue({.uid = 2}, Time(5ms))), "application_701_0001");
}

}  // namespace heddle::testing
