#include <rapidcheck.h>

#include <boost/algorithm/string/replace.hpp>

#include "support/unit/unit_test.h"
#include "token_client.h"
#include "yarn/ipc/tokens.h"

namespace heddle::testing {
namespace {

constexpr std::array kEveryLevel{RpcProtection::kAuthentication, RpcProtection::kIntegrity,
                                 RpcProtection::kPrivacy};

// Its server answers each call with the request.
struct EchoLink {
  explicit EchoLink(yarn::Protections levels, yarn::UserTokenKinds kinds = {})
      : site{.key = "key", .kerberos = KerberosSettings{.protection = std::move(levels)}},
        server(site, echo, {.uid = 0}, nullptr, std::move(kinds)) {}

  void open(RpcProtection level) {
    must(client.log_in(token, level));
    must(client.send(client.wrap(TokenClient::context())));
  }

  yarn::Site site;
  std::vector<yarn::Login> logins;
  yarn::RpcHandler echo = [this](const yarn::RpcCall& call, const yarn::RpcReply& reply) {
    logins.push_back(call.login);
    reply(std::string(call.request));
    return Result<>();
  };
  yarn::IpcConnection server;
  TokenClient client{server};
  yarn::pb::TokenProto token = yarn::master_token(site, {});
};

template <class Number>
Number any_below(Number end) {
  return *rc::gen::resize(100, rc::gen::inRange<Number>(0, end));
}

}  // namespace

TEST(YarnProtection, EachLevelCarriesALongCallAndOnlyPrivacyHidesIt) {
  const std::string request = "a secret" + std::string(300 * kKiB, 'x');
  for (const RpcProtection level : kEveryLevel) {
    EchoLink link({kEveryLevel.begin(), kEveryLevel.end()});
    link.open(level);
    EXPECT_TRUE(must(link.client.send(link.client.wrap(TokenClient::call(request)))).at(0) ==
                request);
    EXPECT_EQ(link.client.heard.find("a secret") == std::string::npos,
              level == RpcProtection::kPrivacy);
    EXPECT_EQ(link.logins.at(0).token_kind, "YARN_AM_RM_TOKEN");
  }
}

TEST(YarnProtection, LevelThatIsNotSetIsRefusedThoughTheChallengeWasMadeToOfferIt) {
  const auto refusal_of = [](yarn::Protections levels, RpcProtection wanted, bool is_meddled) {
    EchoLink link(std::move(levels));
    return refusal(link.client.log_in(link.token, wanted, [&](std::string& challenge) {
      if (is_meddled) boost::replace_first(challenge, "qop=\"", "qop=\"auth,auth-int,");
    }));
  };
  using enum RpcProtection;
  EXPECT_THAT(refusal_of({kPrivacy}, kIntegrity, false), HasSubstr("no level of protection"));
  EXPECT_NE(refusal_of({kPrivacy}, kAuthentication, true), "accepted");
  EXPECT_THAT(refusal_of({kPrivacy, kAuthentication}, kIntegrity, true),
              HasSubstr("set hadoop.rpc.protection to privacy or authentication"));
}

TEST(YarnProtection, FrameThatIsBareOrRepeatedEndsTheConnection) {
  for (const bool repeats : {false, true}) {
    EchoLink link({RpcProtection::kIntegrity});
    link.open(RpcProtection::kIntegrity);
    const std::string wrapped = link.client.wrap(TokenClient::call("once"));
    must(link.client.send(wrapped));
    EXPECT_THAT(refusal(link.client.send(repeats ? wrapped : TokenClient::call("bare"))),
                HasSubstr(repeats ? "repeated" : "without the protection"));
    EXPECT_FALSE(link.client.is_open);
    EXPECT_EQ(link.logins.size(), 1);
  }
}

TEST(YarnProtection, UnwrappedFrameIsRefusedByItsLengthAlone) {
  EchoLink link({RpcProtection::kPrivacy});
  link.open(RpcProtection::kPrivacy);
  EXPECT_THAT(refusal(link.client.send(link.client.wrap({"\x00\x80\x00\x01", 4}))),
              HasSubstr("8388609 bytes, and the limit is 8388608"));
}

TEST(YarnProtectionProperty, CallsArriveWholeAndInOrderWhereverTheStreamIsCut) {
  EXPECT_TRUE(rc::check([](const std::vector<std::string>& requests) {
    const RpcProtection level = *rc::gen::element(kEveryLevel[1], kEveryLevel[2]);
    EchoLink link({level});
    must(link.client.log_in(link.token, level));
    std::string stream = TokenClient::context();
    for (const std::string& request : requests) stream += TokenClient::call(request);
    std::string wire;
    while (!stream.empty()) {
      const std::size_t cut = 1 + any_below(std::min<std::size_t>(stream.size(), 300));
      wire += link.client.wrap(stream.substr(0, cut));
      stream.erase(0, cut);
    }
    RC_ASSERT(must(link.client.send(wire)) == requests);
    RC_ASSERT(link.server.is_between_calls());
  }));
}

TEST(YarnProtectionProperty, NoMessageWithAChangedBitIsTakenIn) {
  EXPECT_TRUE(rc::check([](const std::string& request) {
    const RpcProtection level = *rc::gen::element(kEveryLevel[1], kEveryLevel[2]);
    EchoLink link({level});
    link.open(level);
    std::string token = must(link.client.layer->wrap(TokenClient::call(request)));
    char& victim = token[any_below(token.size())];
    victim = static_cast<char>(victim ^ (1 << any_below(8)));
    yarn::pb::RpcSaslProto message;
    message.set_state(yarn::pb::RpcSaslProto::WRAP);
    message.set_token(token);
    RC_ASSERT(!link.client.send(yarn::make_frame({"", message.SerializeAsString()})));
    RC_ASSERT(link.logins.empty() && !link.client.is_open);
  }));
}

TEST(YarnLogin, WrongPasswordIsRefused) {
  EchoLink link({RpcProtection::kAuthentication});
  link.token.set_password("a guess");
  EXPECT_THAT(refusal(link.client.log_in(link.token, RpcProtection::kAuthentication)),
              HasSubstr("not one that this daemon issued"));
}

TEST(YarnLogin, UsersTokenHasItsOwnKindsPasswordAndRefusal) {
  const auto refusal_of = [](const std::string& identifier, bool is_signed_as_masters) {
    const yarn::UserTokenKind kind{
        .name = "KIND",
        .recognises = [](std::string_view shown) { return shown.starts_with("user"); },
        .find = [](std::string_view shown) -> Result<yarn::UserToken> {
          if (shown == "user, cancelled") return unauthenticated("it was cancelled", "");
          return yarn::UserToken{.password = "own", .name = "ann"};
        }};
    EchoLink link({RpcProtection::kAuthentication}, {kind});
    link.token.set_identifier(identifier);
    link.token.set_password(is_signed_as_masters ? yarn::password_for(link.site, identifier)
                                                 : "own");
    return refusal(link.client.log_in(link.token, RpcProtection::kAuthentication));
  };
  EXPECT_EQ(refusal_of("user", false), "accepted");
  EXPECT_THAT(refusal_of("user", true), HasSubstr("not one that this daemon issued"));
  EXPECT_THAT(refusal_of("user, cancelled", false), HasSubstr("it was cancelled"));
}

TEST(YarnLogin, WithKerberosNotEvenTheKernelsWordForRootCounts) {
  for (const std::string_view protocol : {yarn::kAdminProtocol, yarn::kTrackerProtocol}) {
    EchoLink link({RpcProtection::kAuthentication});
    EXPECT_THAT(refusal(link.client.send(TokenClient::context(std::string(protocol)))),
                HasSubstr("SIMPLE authentication is not enabled"));
    EXPECT_FALSE(link.server.knows_caller());
  }
}

}  // namespace heddle::testing
