#include "auth/claimed_names.h"
#include "core/lifecycle/unproven_names.h"
#include "net/subnet.h"
#include "store/sqlite/sqlite_store.h"
#include "support/child.h"
#include "support/unit/unit_test.h"
#include "yarn/ipc/ipc_connection.h"
#include "yarn/ipc/tokens.h"
#include "yarn/records/ids.h"
#include "yarn/rm/serve.h"
#include "yarn/translate/nodes.h"

namespace heddle::testing {
namespace {

NodeReport agent_at(const std::string& name, const std::string& address) {
  return {.spec = {.name = name,
                   .capacity = {.millicores = 1000, .memory_mib = 1024, .tasks = 4},
                   .address = address,
                   .yarn_port = 8041}};
}

}  // namespace

TEST(Subnet, HoldsItsOwnAddressesAlone) {
  const auto holds = [](const char* network, const char* address) {
    return must(parse_subnet(network)).holds(address);
  };
  EXPECT_TRUE(holds("10.1.128.0/17", "10.1.255.255"));
  EXPECT_FALSE(holds("10.1.128.0/17", "10.1.127.255"));
  EXPECT_TRUE(holds("10.1.2.3", "::ffff:10.1.2.3"));
  EXPECT_FALSE(holds("10.1.2.3", "10.1.2.2"));
  EXPECT_TRUE(holds("fd00:1::/64", "fd00:1::9"));
  EXPECT_FALSE(holds("fd00:1::/64", "fd00:1:0:1::9"));
  EXPECT_TRUE(holds("0.0.0.0/0", "192.0.2.1"));
  EXPECT_FALSE(holds("0.0.0.0/0", "fd00::1"));
  EXPECT_FALSE(holds("::/0", "192.0.2.1"));
  EXPECT_FALSE(holds("::/0", "host"));
}

TEST(Subnet, ThatIsMistypedIsRefused) {
  for (const char* const written : {"", "10.1/16", "10.0.0.0/33", "10.0.0.0/", "::/-1", "a.org"}) {
    EXPECT_THAT(refusal(parse_subnet(written)), HasSubstr("is not a network")) << written;
  }
  EXPECT_THAT(refusal(parse_subnet("10.1.2.3/2")), HasSubstr("bits set after the first 2"));
}

TEST(YarnTrust, NoSystemAccountCanBeClaimed) {
  for (const std::uint32_t uid : {0U, 1U, 999U, 60'001U, 65'534U}) {
    EXPECT_FALSE(check_may_be_claimed({.uid = uid})) << uid;
  }
  for (const std::uint32_t uid : {1000U, 60'000U, 1'500'000U}) {
    EXPECT_TRUE(check_may_be_claimed({.uid = uid})) << uid;
  }
}

TEST(YarnTrust, LocalCallerWhomTheKernelCannotNameIsNotTakenForARemoteOne) {
  const YarnConfig config{.trusted_networks = {must(parse_subnet("0.0.0.0/0"))}};
  EXPECT_THAT(refusal(identify_claimant(config, {.address = "127.0.0.1"}, "ann")),
              HasSubstr("the kernel cannot say"));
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

TEST(YarnIds, TermsShareNoTimestampEvenIfTheClockGoesBack) {
  const Scratch scratch;
  const auto store = must(open_sqlite_store(scratch / "state.db"));
  EXPECT_EQ(must(yarn::reserve_timestamps(*store, Time(5000ms))), 5000);
  EXPECT_EQ(must(yarn::reserve_timestamps(*store, Time(4000ms))), 105'000);
  EXPECT_EQ(must(yarn::reserve_timestamps(*store, Time(900s))), 900'000);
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

TEST(YarnNodes, MasterHearsOfEachChangeOnce) {
  Control control({}, {});
  const Time now(100s);
  control.observe_node(now, agent_at("n1", "10.0.0.1"));
  control.observe_node(now, agent_at("n2", "fd00::2"));
  yarn::NodeUpdates updates;
  const auto hear = [&] {
    yarn::pb::AllocateAnswer answer;
    updates.tell({}, control, now, answer);
    std::vector<std::string> heard;
    for (const yarn::pb::NodeReport& node : answer.updated_nodes()) {
      heard.push_back(compose("{} {} {}", yarn::to_text(node.id()),
                              yarn::pb::NodeState_Name(node.state()), node.seconds_left()));
    }
    return join(heard, ", ");
  };
  control.observe_silence("n2");
  EXPECT_EQ(hear(), "");
  must(control.drain_node("n2", now + 60s));
  EXPECT_EQ(hear(), "[fd00::2]:8041 NODE_DECOMMISSIONING 60");
  EXPECT_EQ(hear(), "");

  NodeReport sick = agent_at("n1", "10.0.0.1");
  sick.trouble = "its disk is full";
  control.observe_node(now, sick);
  control.observe_node(now, agent_at("n2", "fd00::2"));
  EXPECT_EQ(hear(), "10.0.0.1:8041 NODE_UNHEALTHY 0, [fd00::2]:8041 NODE_DECOMMISSIONED 0");

  must(control.resume_node("n2"));
  control.observe_silence("n1");
  control.lose_node(now, "n1");
  EXPECT_EQ(hear(), "10.0.0.1:8041 NODE_LOST 0, [fd00::2]:8041 NODE_RUNNING 0");
}

}  // namespace heddle::testing
