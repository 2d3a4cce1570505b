#include "support/unit/unit_test.h"
#include "yarn/ipc/frames.h"
#include "yarn/ipc/ipc_connection.h"
#include "yarn/ipc/tokens.h"

namespace heddle::testing {

namespace pb = yarn::pb;

TEST(YarnTokens, ContainerTokenHoldsOnlyUnchangedAndOpensNoConnection) {
  const yarn::Site site{.key = "key"};
  const Job job{.spec = {.master = MasterSpec{}}};
  pb::ContainerProto container;
  container.mutable_id()->set_number(2);
  yarn::ContainerTokens(job).give(site, Time(), container);
  pb::TokenProto token = container.token();
  EXPECT_EQ(yarn::verify_container_token(site, token)->container().number(), 2);
  EXPECT_NE(token.password(), yarn::password_for(site, token.identifier()));
  EXPECT_FALSE(yarn::verify_container_token({.key = "other"}, token));
  token.mutable_identifier()->back() = 3;
  EXPECT_FALSE(yarn::verify_container_token(site, token));
}

TEST(YarnTokens, ClientsTokenHoldsOnlyAtItsOwnAttemptsMaster) {
  const yarn::Site site{.key = "key"};
  pb::ApplicationAttemptIdProto first;
  pb::ApplicationAttemptIdProto second;
  second.set_number(2);
  const pb::TokenProto token = yarn::client_token(site, first, "ann");
  EXPECT_EQ(token.password(),
            yarn::password_for({.key = yarn::client_key(site, first)}, token.identifier()));
  EXPECT_NE(yarn::client_key(site, first), yarn::client_key(site, second));
  EXPECT_NE(token.password(), yarn::password_for(site, token.identifier()));
}

TEST(YarnTrust, CallBeforeTheCallerIsKnownEndsTheConnection) {
  const yarn::Site site;
  const yarn::RpcHandler handler = [](const yarn::RpcCall&, const yarn::RpcReply&) -> Result<> {
    ADD_FAILURE() << "the call got through";
    return {};
  };
  yarn::IpcConnection::Step last;
  yarn::IpcConnection(site, handler, {.uid = 0})
      .on_frame(yarn::make_frame({"", "", ""}).substr(yarn::kLengthBytes),
                [&](yarn::IpcConnection::Step step) { last = std::move(step); });
  EXPECT_TRUE(last.hang_up);
}

TEST(YarnStandby, SendsClientsOnAndHasAnAgentsClientsTryAgain) {
  const yarn::Site site{.stands_by = true};
  const yarn::RpcHandler handler;
  const auto answer_to = [&](std::string_view greeting) {
    return yarn::IpcConnection(site, handler, {}).on_greeting(greeting).output;
  };
  EXPECT_THAT(answer_to(yarn::kHello), HasSubstr("StandbyException"));
  EXPECT_THAT(answer_to(yarn::kRelayedGreeting), HasSubstr("RetriableException"));
}

TEST(YarnProxy, PassOpensOnePortOfOneNode) {
  const yarn::Site site{.key = "key"};
  const std::string key = yarn::page_key_for(site, "n1");
  std::string pass = yarn::page_pass(key, {.port = 4040, .uid = 1000});
  EXPECT_EQ(yarn::verify_page_pass(key, pass).value().port, 4040);
  EXPECT_EQ(yarn::verify_page_pass(key, pass).value().uid, 1000);
  EXPECT_FALSE(yarn::verify_page_pass(yarn::page_key_for(site, "n2"), pass));
  ++pass[1];
  EXPECT_FALSE(yarn::verify_page_pass(key, pass));
}

}  // namespace heddle::testing
