// How a NodeManager joins and leaves.

#include "auth/claimed_names.h"
#include "support/run_until.h"
#include "support/unit/scenario.h"
#include "yarn/records/ids.h"
#include "yarn/tracker/tracker_peer.h"

namespace heddle::testing {

using Tracker = TrackerPeer;

TEST(NodeManagers, GetNoJobWithoutAMaster) {
  NodeSpec stock = Scenario::node("nm", 4, 8);
  stock.kind = NodeKind::kNodeManager;
  Scenario cluster({stock});
  const JobId plain = cluster.submit(Ask{});
  EXPECT_THAT(cluster.why(plain), HasSubstr("only YARN applications (a NodeManager)"));

  JobSpec application = job_of({});
  application.master = {.external_id = "app", .silence_limit = 15min, .start_limit = 10min};
  EXPECT_EQ(cluster.state(cluster.submit(application)), State::kRunning);
  EXPECT_EQ(cluster.state(plain), State::kPending);

  cluster.join(Scenario::node("agent", 1, 1));
  EXPECT_EQ(cluster.attempts(plain).at(0).node, "agent");
  EXPECT_EQ(cluster.state(cluster.submit(Ask{})), State::kPending) << "only `nm` has room";
}

TEST(NodeManagers, JoinFromTrustedNetworksOrAsTheManagersUser) {
  const YarnConfig config{.trusted_networks = {must(parse_subnet("10.0.0.0/8"))}};
  const std::uint32_t other = ::geteuid() + 1;
  EXPECT_TRUE(check_may_be_node(config, {.address = "10.1.2.3"}));
  EXPECT_TRUE(check_may_be_node(config, {.uid = other, .address = "10.1.2.3"}));
  EXPECT_TRUE(check_may_be_node({}, {.uid = 0, .address = "127.0.0.1"}));
  EXPECT_TRUE(check_may_be_node({}, {.uid = ::geteuid(), .address = "127.0.0.1"}));
  EXPECT_FALSE(check_may_be_node(config, {.uid = other, .address = "127.0.0.1"}));
  EXPECT_THAT(refusal(check_may_be_node(config, {.address = "192.0.2.1"})),
              HasSubstr("192.0.2.1 is not in a trusted network"));
}

TEST_F(Tracker, NodeHasItsOwnLabelsResourcesAndHealth) {
  *registration.mutable_capacity() = yarn::to_resource(4096, 4000, {{"gpu", 2}});
  registration.mutable_labels()->add_labels()->set_name("ssd");
  register_node();
  EXPECT_THAT(view().spec.labels, ElementsAre("nodemanager", "ssd"));
  EXPECT_THAT(view().spec.resources, ElementsAre(Pair("gpu", 2)));

  heartbeat.mutable_labels()->add_labels()->set_name("a|b");
  EXPECT_FALSE(beat().labels_accepted());
  heartbeat.mutable_labels()->mutable_labels(0)->set_name("fast");
  heartbeat.mutable_status()->mutable_health()->set_is_healthy(false);
  heartbeat.mutable_status()->mutable_health()->set_report("1/1 local-dirs are bad");
  EXPECT_TRUE(beat().labels_accepted());
  EXPECT_THAT(view().spec.labels, ElementsAre("fast", "nodemanager"));
  EXPECT_EQ(view().trouble, "1/1 local-dirs are bad");

  heartbeat.mutable_status()->clear_health();
  beat();
  EXPECT_EQ(view().state, NodeState::kReady);
}

TEST_F(Tracker, NodeThatMakesNoSenseIsToldWhy) {
  registration.mutable_capacity()->set_memory_mib(0);
  EXPECT_EQ(register_node().action(), yarn::pb::SHUTDOWN);
  EXPECT_THAT(welcome.diagnostics(), HasSubstr("offers 0 MiB"));
  *registration.mutable_capacity() =
      yarn::to_resource(1, 1000, {{"a", 1}, {"b", 1}, {"c", 1}, {"d", 1}, {"e", 1}, {"f", 1}});
  EXPECT_THAT(register_node().diagnostics(), HasSubstr("more than 5 named resources"));
  registration.mutable_node()->set_host("a/b");
  EXPECT_THAT(register_node().diagnostics(), HasSubstr("yarn.nodemanager.address"));
  EXPECT_FALSE(welcome.has_container_key());
  EXPECT_THAT(manager->view().nodes(), IsEmpty());
}

TEST_F(Tracker, AgentsNameIsNeverTaken) {
  const std::string name = yarn::to_text(registration.node());
  change([&](Control& control, Time /*now*/) { return control.nodes().enroll(name, "its key"); });
  EXPECT_THAT(register_node().diagnostics(), HasSubstr("one of heddle's agents"));
  EXPECT_EQ(manager->view().find_node(name)->record.key, "its key");
}

TEST_F(Tracker, NamePassesToAnotherAddressOnlyWhenFreeAndWithOtherKeys) {
  start_master();
  const yarn::pb::RegisterNodeManagerResponseProto first = welcome;
  EXPECT_NE(first.login_key().secret(), first.container_key().secret());
  peer.address = "10.0.0.2";
  EXPECT_EQ(beat().action(), yarn::pb::RESYNC);
  restart();
  EXPECT_THAT(std::get<yarn::Thrown>(call("registerNodeManager", registration)).message,
              HasSubstr("is taken by the nodemanager at 10.0.0.1"));

  change([&](Control& control, Time now) -> Result<> {
    control.reconciler().lose_node(now, view().spec.name);
    return {};
  });
  EXPECT_EQ(register_node().action(), yarn::pb::NORMAL);
  EXPECT_NE(welcome.container_key().secret(), first.container_key().secret());
  EXPECT_NE(welcome.container_key().id(), first.container_key().id());
}

TEST_F(Tracker, RepeatedHeartbeatGetsTheLostAnswerAndAnyOtherIdAResync) {
  start_master();
  allocate(1);
  hold(2, 0);
  beat();
  const yarn::pb::NodeHeartbeatResponseProto lost = beat();
  EXPECT_EQ(lost.to_forget_size(), 1);
  heartbeat.mutable_status()->set_response_id(lost.response_id() - 1);
  EXPECT_EQ(beat().SerializeAsString(), lost.SerializeAsString());
  EXPECT_EQ(beat().to_forget_size(), 0);
  heartbeat.mutable_status()->set_response_id(99);
  EXPECT_EQ(beat().action(), yarn::pb::RESYNC);
}

TEST_F(Tracker, SilentNodeIsLostAndItsContainersAreStoppedWhenItReturns) {
  spec.node_timeout = 150ms;
  restart();
  start_master();
  ASSERT_TRUE(run_until(loop, [&] { return view().state == NodeState::kLost; }));
  manager->flush();
  EXPECT_EQ(attempt(1).reason, EndReason::kNodeLost);
  EXPECT_EQ(beat().action(), yarn::pb::RESYNC);
  register_node();
  EXPECT_EQ(beat().to_stop().at(0).number(), 1);
}

TEST_F(Tracker, NodeThatSaysGoodbyeIsLostAtOnce) {
  start_master();
  allocate(1);
  yarn::pb::UnRegisterNodeManagerRequestProto goodbye;
  *goodbye.mutable_node() = registration.node();
  call("unRegisterNodeManager", goodbye);
  EXPECT_EQ(view().state, NodeState::kLost);
  EXPECT_EQ(view().used.tasks, 0);
  EXPECT_EQ(attempt(1).state, State::kPending);
  EXPECT_EQ(attempt(1).failures, 0);
}

TEST_F(Tracker, DrainStopsContainersAndARemovedNodeIsShutDownByAnyLeader) {
  start_master();
  const std::string name = view().spec.name;
  change([&](Control& control, Time now) { return control.nodes().drain(name, now); });
  EXPECT_EQ(beat().to_stop_size(), 1);
  hold(1, -106);
  beat();
  EXPECT_EQ(view().state, NodeState::kDrained);

  manager->remove_node({}, name, [](const Result<>& stored) { must(stored); });
  manager->flush();
  EXPECT_EQ(beat().action(), yarn::pb::SHUTDOWN);
  restart();
  EXPECT_EQ(beat().action(), yarn::pb::SHUTDOWN);
}

TEST_F(Tracker, NodeOfAnotherResourceManagerJoinsAndIsClearedOfItsApplications) {
  heartbeat.mutable_container_key()->set_secret("Hadoop's");
  hold((std::int64_t{3} << 40) + 2);
  EXPECT_EQ(beat().action(), yarn::pb::RESYNC);
  register_node();
  EXPECT_EQ(yarn::to_text(beat().ended_applications().at(0)), "application_7_0001");
  EXPECT_EQ(view().used.tasks, 0);
}

TEST_F(Tracker, NodeThatCannotBeStoredIsToldToTryAgain) {
  store.is_full = true;
  EXPECT_EQ(std::get<yarn::Thrown>(call("registerNodeManager", registration)).java_class,
            yarn::kRetriable);
  EXPECT_EQ(manager->links().count(), 0);
  store.is_full = false;
  register_node();
  EXPECT_EQ(view().state, NodeState::kReady);
}

}  // namespace heddle::testing
