// Resizes, unmanaged masters, attempts, and what masters are told of the nodes.

#include "support/unit/scenario.h"
#include "yarn/records/ids.h"
#include "yarn/tracker/tracker_peer.h"
#include "yarn/translate/requests.h"

namespace heddle::testing {

namespace pb = yarn::pb;

class YarnMasters : public TrackerPeer {
 protected:
  JobRecord record() { return must(store.find_job(job)).value(); }
  pb::ApplicationReportProto report() { return yarn::application_report(*cluster, record()); }

  void start_worker() {
    allocate(1);
    hold(2);
    beat();
  }

  pb::AllocateResponseProto update(pb::ContainerUpdateTypeProto kind, std::int32_t version,
                                   std::int64_t mib, std::int64_t container = 2) {
    pb::AllocateRequestProto request;
    request.set_response_id(allocations++);
    pb::UpdateContainerRequestProto& wanted = *request.add_container_updates();
    *wanted.mutable_id() = held.at(1).id();
    wanted.mutable_id()->set_number(container);
    wanted.set_kind(kind);
    wanted.set_version(version);
    *wanted.mutable_size() = yarn::to_resource(mib, 1000);
    return call_as_master<pb::AllocateResponseProto>("allocate", request);
  }

  void drain(std::optional<Time> deadline = std::nullopt) {
    change([&](Control& control, Time /*now*/) {
      return control.nodes().drain(view().spec.name, deadline);
    });
  }
};

TEST_F(YarnMasters, AnIncreaseComesBackWithANewTokenAndADecreaseGoesToTheNodeToo) {
  start_master();
  start_worker();
  EXPECT_EQ(update(pb::INCREASE_RESOURCE, 0, 2048).granted_size(), 0);
  const pb::AllocateResponseProto told = allocate();
  EXPECT_EQ(told.granted_size() + told.completed_size(), 0) << "the room is no container";
  const pb::UpdatedContainerProto& grown = told.updated().at(0);
  EXPECT_EQ(grown.kind(), pb::INCREASE_RESOURCE);
  EXPECT_EQ(grown.container().version(), 1);
  const auto identity = must(yarn::parse_message<pb::ContainerTokenIdentifierProto>(
      grown.container().token().identifier()));
  EXPECT_EQ(identity.version(), 1);
  EXPECT_EQ(identity.size().memory_mib(), 2048);
  EXPECT_EQ(report().usage().used().memory_mib(), 1024 + 2048);
  EXPECT_EQ(beat().to_update_size(), 0);
  EXPECT_EQ(allocate().updated_size(), 0);

  EXPECT_EQ(update(pb::DECREASE_RESOURCE, 1, 1024).updated().at(0).kind(), pb::DECREASE_RESOURCE);
  EXPECT_EQ(beat().to_update().at(0).size().memory_mib(), 1024);
  EXPECT_EQ(view().used.memory_mib, 2048);

  restart();
  register_node();
  EXPECT_EQ(beat().to_update().at(0).version(), 2);
  register_master();
  EXPECT_EQ(allocate().updated().at(0).container().version(), 2);
}

TEST_F(YarnMasters, ABadUpdateGetsHadoopsReasonAndLeavesTheCause) {
  start_master();
  start_worker();
  const auto reason = [](const pb::AllocateResponseProto& told) {
    return told.refused_updates().at(0).reason();
  };
  EXPECT_EQ(reason(update(pb::INCREASE_RESOURCE, 0, 1024, 9)), "INVALID_CONTAINER_ID");
  EXPECT_EQ(reason(update(pb::INCREASE_RESOURCE, 3, 1024)), "INCORRECT_CONTAINER_VERSION_ERROR");
  for (const std::int64_t mib : {-1, 0, 8192}) {
    EXPECT_EQ(reason(update(pb::INCREASE_RESOURCE, 0, mib)), "RESOURCE_OUTSIDE_ALLOWED_RANGE");
  }
  EXPECT_EQ(reason(update(pb::DECREASE_RESOURCE, 0, 1024)), "RESOURCE_OUTSIDE_ALLOWED_RANGE");
  EXPECT_THAT(report().diagnostics(), HasSubstr("a decrease would raise a resource"));
  EXPECT_EQ(view().used.memory_mib, 1024 + 512);
}

TEST_F(YarnMasters, OnlyTheOwnerGetsAnUnmanagedMastersTokenAndOnlyUntilItRegisters) {
  submission.set_unmanaged(true);
  submission.clear_master();
  submission.clear_size();
  register_node();
  submit();
  const auto has_token = [&](std::uint32_t uid) {
    pb::ApplicationReportProto told = report();
    yarn::add_tokens(site, {.uid = uid}, record(), told);
    return told.has_master_token();
  };
  EXPECT_EQ(report().state(), pb::ACCEPTED);
  EXPECT_TRUE(report().unmanaged());
  EXPECT_EQ(must(yarn::attempt_reports(*cluster, record())).reports(0).state(),
            pb::APP_ATTEMPT_LAUNCHED);
  EXPECT_TRUE(has_token(1000));
  EXPECT_FALSE(has_token(0));

  register_master();
  EXPECT_EQ(report().state(), pb::RUNNING);
  EXPECT_FALSE(has_token(1000));
  EXPECT_EQ(yarn::to_text(allocate(1).granted().at(0).id()), "container_7_0001_01_000001");

  pb::FinishApplicationMasterRequestProto last;
  last.set_final_status(pb::APP_FAILED);
  last.set_diagnostics("no luck");
  call_as_master<pb::Completed>("finishApplicationMaster", last);
  EXPECT_EQ(report().state(), pb::FINISHED);
  EXPECT_EQ(report().diagnostics(), "no luck");
  EXPECT_EQ(record().status.state, State::kFailed);
}

TEST_F(YarnMasters, AKilledApplicationSaysWhoKilledItAndWhy) {
  submit();
  change([&](Control& /*control*/, Time /*now*/) -> Result<> {
    manager->cancel_audited({.name = "bob"}, job, Urgency::kWithGrace, " hush ");
    manager->cancel_audited({.name = "eve"}, job, Urgency::kAtOnce);
    return {};
  });
  EXPECT_EQ(report().diagnostics(),
            "Application application_7_0001 was killed by user bob with diagnostic message: hush");
  EXPECT_THAT(yarn::public_diagnostics(*manager, record()), Not(HasSubstr("hush")));
}

TEST_F(YarnMasters, OneThatOutlivesItsLifetimeSaysSo) {
  submit();
  change([&](Control& control, Time now) { return control.admission().set_expiry(job, now); });
  EXPECT_THAT(report().diagnostics(), HasSubstr("was killed at the end of its lifetime"));
}

TEST_F(YarnMasters, AttemptsHaveADefaultAndASeparateCap) {
  const auto attempts = [&](std::int32_t asked) {
    submission.set_max_attempts(asked);
    const JobSpec wanted = must(yarn::to_job(site, submission, registration.capacity()));
    EXPECT_EQ(wanted.master->runs_once, wanted.retries == 0);
    return wanted.retries + 1;
  };
  EXPECT_EQ(attempts(10), 2);
  site.config.global_max_attempts = 5;
  EXPECT_EQ(attempts(10), 5);
  EXPECT_EQ(attempts(0), 2);
  EXPECT_EQ(attempts(1), 1);
}

TEST_F(YarnMasters, AnApplicationMayWaitForTheFirstNode) {
  EXPECT_EQ(refusal(yarn::to_job(site, submission, yarn::largest_container(*cluster))), "accepted");
  spec = cluster_of("[[queue]]\npath = 'root'\nmax_task = { memory = '8GiB' }");
  restart();
  EXPECT_EQ(yarn::largest_container(*cluster).memory_mib(), 8192);
  register_node();
  EXPECT_EQ(yarn::largest_container(*cluster).memory_mib(), 4096);
}

TEST_F(YarnMasters, OnlyTheNodesThatItCanUseAreCounted) {
  start_master();
  change([&](Control& control, Time now) -> Result<> {
    control.reconciler().observe_node(now, {.spec = Scenario::node("0", 4, 4)});
    return {};
  });
  EXPECT_EQ(allocate(1).nodes(), 1);
  heartbeat.mutable_status()->mutable_health()->set_is_healthy(false);
  beat();
  EXPECT_EQ(allocate().nodes(), 0);
}

TEST_F(YarnMasters, ADrainWaitsForTheShuffleDataAndThenShutsTheNodeManagerDown) {
  submission.set_unmanaged(true);
  register_node();
  submit();
  register_master();
  allocate(1);
  hold(1, 0);
  beat();
  drain();
  beat();
  EXPECT_EQ(view().used.tasks, 0);
  EXPECT_EQ(view().state, NodeState::kDraining);
  EXPECT_EQ(allocate().updated_nodes().at(0).state(), pb::NS_DECOMMISSIONING);

  call_as_master<pb::Completed>("finishApplicationMaster", pb::Nothing());
  EXPECT_EQ(beat().ended_applications_size(), 1);
  EXPECT_EQ(beat().action(), pb::SHUTDOWN);
  restart();
  EXPECT_EQ(view().state, NodeState::kDrained);

  register_node();
  beat();
  EXPECT_EQ(beat().action(), pb::NORMAL) << "it was started again, and waits to be resumed";
  EXPECT_EQ(view().state, NodeState::kDrained);
}

}  // namespace heddle::testing
