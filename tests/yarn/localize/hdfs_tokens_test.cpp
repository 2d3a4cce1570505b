#include "yarn/localize/hdfs_tokens.h"

#include "support/unit/unit_test.h"
#include "yarn/records/credentials.h"

namespace heddle::testing {
namespace {

// The service of the token that is chosen.
std::string service_chosen_for(const std::string& scheme, const std::string& host, int port) {
  yarn::pb::CredentialsProto credentials;
  const auto add = [&](const char* kind, const char* service) {
    yarn::pb::TokenProto& token = *credentials.add_tokens()->mutable_token();
    token.set_kind(kind);
    token.set_service(service);
  };
  add("RM_DELEGATION_TOKEN", "127.0.0.1:8032");
  add("HDFS_DELEGATION_TOKEN", "127.0.0.1:8020");
  add("HDFS_DELEGATION_TOKEN", "ha-hdfs:prod");
  add("SWEBHDFS delegation", "head:9871");
  yarn::pb::URLProto url;
  url.set_scheme(scheme);
  url.set_host(host);
  url.set_port(port);
  const std::string text = yarn::hdfs_token_for(credentials, url);
  return text.empty() ? "none" : must(yarn::parse_token_text(text)).service();
}

TEST(HdfsTokens, AreFoundByNameServiceHostOrAddress) {
  EXPECT_EQ(service_chosen_for("hdfs", "prod", -1), "ha-hdfs:prod");
  EXPECT_EQ(service_chosen_for("swebhdfs", "Head", -1), "head:9871");
  EXPECT_EQ(service_chosen_for("hdfs", "localhost", 8020), "127.0.0.1:8020");
}

TEST(HdfsTokens, GoToNoOtherServerAndNeverLeaveTls) {
  EXPECT_EQ(service_chosen_for("hdfs", "127.0.0.2", 8020), "none");
  EXPECT_EQ(service_chosen_for("hdfs", "127.0.0.1", 8032), "none");
  EXPECT_EQ(service_chosen_for("webhdfs", "head", 9871), "none");
  EXPECT_EQ(service_chosen_for("https", "head", 9871), "none");
}

}  // namespace
}  // namespace heddle::testing
