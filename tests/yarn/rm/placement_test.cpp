// YARN's labels, constraints, scheduling requests and preemption messages.

#include "support/unit/unit_test.h"
#include "yarn/records/ids.h"
#include "yarn/rm/masters/asks.h"
#include "yarn/rm/masters/container_updates.h"
#include "yarn/rm/masters/scheduling_requests.h"

namespace heddle::testing {
namespace {

namespace pb = yarn::pb;

constexpr std::int32_t kUnbounded = std::numeric_limits<std::int32_t>::max();
constexpr const char* kOwnApplication = "application_1_0001";

pb::ResourceProto roomy_node() { return yarn::to_resource(4096, 4000); }

pb::PlacementConstraintProto cardinality(const char* scope, std::int32_t least, std::int32_t most,
                                         const char* tag, const char* space = "") {
  pb::PlacementConstraintProto constraint;
  pb::SimplePlacementConstraintProto& simple = *constraint.mutable_simple();
  simple.set_scope(scope);
  simple.set_least(least);
  simple.set_most(most);
  pb::PlacementConstraintTargetProto& target = *simple.add_targets();
  target.set_kind(pb::PlacementConstraintTargetProto::ALLOCATION_TAG);
  target.set_key(space);
  target.add_values(tag);
  return constraint;
}

pb::PlacementConstraintProto on_attribute(std::int32_t most, const char* key, const char* value) {
  pb::PlacementConstraintProto constraint =
      cardinality("node", std::min(most, 1), most, value, key);
  constraint.mutable_simple()->mutable_targets(0)->set_kind(
      pb::PlacementConstraintTargetProto::NODE_ATTRIBUTE);
  return constraint;
}

pb::PlacementConstraintProto composite_of(pb::CompositePlacementConstraintProto::CompositeType kind,
                                          const std::vector<pb::PlacementConstraintProto>& parts) {
  pb::PlacementConstraintProto constraint;
  constraint.mutable_composite()->set_kind(kind);
  constraint.mutable_composite()->mutable_parts()->Assign(parts.begin(), parts.end());
  return constraint;
}

Result<yarn::Rules> rules_of_db(const pb::PlacementConstraintProto& constraint) {
  return yarn::to_rules(constraint, kOwnApplication, {"db"});
}

pb::SchedulingRequestProto request_for(std::int64_t id, std::int32_t count, const char* tag,
                                       const pb::PlacementConstraintProto& constraint = {}) {
  pb::SchedulingRequestProto request;
  request.set_id(id);
  request.add_tags(tag);
  request.mutable_sizing()->set_count(count);
  *request.mutable_sizing()->mutable_size() = yarn::to_resource(512, 1000);
  *request.mutable_constraint() = constraint;
  return request;
}

pb::ResourceRequestProto row_for(const char* place, std::int32_t count, std::int32_t priority = 0) {
  pb::ResourceRequestProto ask;
  ask.set_place(place);
  ask.set_count(count);
  ask.mutable_priority()->set_value(priority);
  *ask.mutable_size() = yarn::to_resource(512, 1000);
  return ask;
}

pb::ApplicationSubmissionContextProto submission_tagged(const std::vector<std::string>& tags) {
  pb::ApplicationSubmissionContextProto submission;
  *submission.mutable_size() = yarn::to_resource(512, 1000);
  submission.mutable_master()->add_command("true");
  submission.mutable_tags()->Assign(tags.begin(), tags.end());
  return submission;
}

// A master's scheduling requests, and the groups that they have asked for.
struct RequestingMaster {
  yarn::SchedulingRequests requests;
  std::map<std::string, GroupSpec> groups;

  explicit RequestingMaster(const pb::RegisterApplicationMasterRequestProto& registration = {},
                            const std::vector<GroupSpec>& running = {})
      : requests(must(yarn::SchedulingRequests::open(
            registration, {.application = kOwnApplication, .labels = {"usual"}}, running))) {}

  // Why the first to be rejected was, or "accepted".
  std::string send(const std::vector<pb::SchedulingRequestProto>& batch) {
    pb::AllocateRequestProto call;
    call.mutable_scheduling_requests()->Assign(batch.begin(), batch.end());
    const auto rejections = requests.take(call, roomy_node(), [&](const GroupSpec& group) {
      if (group.count > 100) return Result<>(invalid("too many", "ask for fewer"));
      groups[group.ask] = group;
      return Result<>();
    });
    return rejections.empty() ? "accepted" : describe(rejections[0].why);
  }

  [[nodiscard]] const GroupSpec& only_group() const {
    ensure(groups.size() == 1, "the requests share one group");
    return groups.begin()->second;
  }

  pb::ContainerProto grant() {
    pb::ContainerProto container;
    requests.grant(only_group(), container);
    return container;
  }
};

}  // namespace

TEST(YarnLabels, AnExpressionIsLabelsThatAllHold) {
  EXPECT_THAT(must(yarn::parse_labels(" ssd && gpu&&ssd")), ElementsAre("gpu", "ssd"));
  EXPECT_THAT(must(yarn::parse_labels(" ")), IsEmpty());
  for (const char* const bad : {"a||b", "!a", "a&&", "&&a", "a&b", "a b", "a,b", "(a)", "a\n"}) {
    EXPECT_THAT(refusal(yarn::parse_labels(bad)), HasSubstr("cannot read the node label")) << bad;
  }
  EXPECT_THAT(refusal(yarn::parse_labels(join(std::vector<std::string>(33, "a"), "&&"))),
              HasSubstr("may have 32 labels"));
}

TEST(YarnLabels, TheApplicationsApplyUnlessARequestHasItsOwn) {
  pb::ApplicationSubmissionContextProto submission = submission_tagged({});
  submission.set_label("ssd");
  const auto master_labels = [&] {
    return must(yarn::to_job({}, submission, roomy_node())).groups[0].labels;
  };
  EXPECT_THAT(master_labels(), ElementsAre("ssd"));
  *submission.add_master_asks() = row_for("localhost", 1);
  *submission.add_master_asks() = row_for("*", 1);
  submission.mutable_master_asks(1)->set_label("a&&b");
  EXPECT_THAT(master_labels(), ElementsAre("a", "b"));

  const yarn::WorkerTerms terms = must(yarn::worker_terms(submission));
  pb::ResourceRequestProto ask = row_for("*", 2);
  const GroupSpec labelled = must(yarn::to_group(ask, terms, roomy_node()));
  ask.set_label("");
  const GroupSpec plain = must(yarn::to_group(ask, terms, roomy_node()));
  EXPECT_THAT(labelled.labels, ElementsAre("ssd"));
  EXPECT_THAT(plain.labels, IsEmpty());

  const GroupSpec other = must(yarn::to_group(row_for("*", 2, 7), terms, roomy_node()));
  const Job job{.spec = {.groups = {{}, labelled, other}}};
  const std::vector<GroupSpec> replaced = yarn::replaced_by({plain}, job);
  ASSERT_EQ(replaced.size(), 1);
  EXPECT_EQ(replaced[0].ask, labelled.ask);
  EXPECT_EQ(replaced[0].count, 0);
}

TEST(YarnAsks, HostsThatAreNodesStayPreferredUntilTheirRowIsCancelled) {
  pb::Notes notes;
  const auto preferred = [&](const std::vector<pb::ResourceRequestProto>& rows) {
    pb::AllocateRequestProto call;
    call.mutable_asks()->Assign(rows.begin(), rows.end());
    return must(yarn::take_asks(call, {}, roomy_node(), {{.name = "n1"}}, notes))[0].prefer_nodes;
  };
  EXPECT_THAT(preferred({row_for("*", 1), row_for("elsewhere", 1)}), IsEmpty());
  EXPECT_THAT(preferred({row_for("*", 2), row_for("localhost", 1)}), ElementsAre("n1"));
  EXPECT_THAT(preferred({row_for("*", 3)}), ElementsAre("n1"));
  EXPECT_THAT(preferred({row_for("*", 1, 7)}), IsEmpty());
  EXPECT_THAT(preferred({row_for("*", 2), row_for("localhost", 0)}), IsEmpty());
}

TEST(YarnPreemptCost, IsSetByPriorityAndCheckedAtSubmission) {
  const yarn::WorkerTerms terms =
      must(yarn::worker_terms(submission_tagged({"heddle.preempt_cost.20=2.5"})));
  EXPECT_EQ(must(yarn::to_group(row_for("*", 1, 20), terms, roomy_node())).preempt_cost, 2.5);
  EXPECT_EQ(must(yarn::to_group(row_for("*", 1, 10), terms, roomy_node())).preempt_cost, 1);

  const auto submit = [](const std::vector<std::string>& tags) {
    return refusal(yarn::to_job({}, submission_tagged(tags), roomy_node()));
  };
  EXPECT_EQ(submit({"heddle.preempt_cost.-1=0", "heddle.preempt_cost.0=1e2"}), "accepted");
  for (const std::string rest : {"", "=5", ".=5", ".map=5", ".1", ".1=", ".1=nan", ".1=5x"}) {
    EXPECT_THAT(submit({"heddle.preempt_cost" + rest}), HasSubstr("sets no cost")) << rest;
  }
  EXPECT_THAT(submit({"heddle.preempt_cost.1=-2"}), HasSubstr("write a number from 0"));
  EXPECT_THAT(submit({"heddle.preempt_cost.1=2", "heddle.preempt_cost.1=3"}),
              HasSubstr("different costs"));
}

TEST(YarnConstraints, BecomeRulesOnTagsOfTheirNamespace) {
  const yarn::Rules rules = must(rules_of_db(
      composite_of(pb::CompositePlacementConstraintProto::AND,
                   {cardinality("node", 0, 0, "db"), cardinality("node", 0, 0, "noisy", "all"),
                    cardinality("node", 1, kUnbounded, "zk", "app-id/application_1_0002"),
                    composite_of(pb::CompositePlacementConstraintProto::OR,
                                 {cardinality("rack", 0, 0, "db", "self")}),
                    on_attribute(kUnbounded, "yarn_node_partition/", "ssd")})));
  EXPECT_THAT(rules.avoid, ElementsAre("application_1_0001/db", "noisy"));
  EXPECT_THAT(rules.with, ElementsAre("application_1_0002/zk"));
  EXPECT_TRUE(rules.one_per_rack);
  EXPECT_EQ(rules.labels, yarn::Names{"ssd"});
}

TEST(YarnConstraints, AMaximumLeavesOutTheNewContainer) {
  EXPECT_EQ(must(rules_of_db(cardinality("node", 0, 3, "db"))).max_per_node, 4);
}

TEST(YarnConstraints, APartitionBesideTagsIsWhereToLook) {
  pb::PlacementConstraintProto constraint = cardinality("node", 0, 0, "db");
  constraint.MergeFrom(on_attribute(0, "yarn_node_partition/", "ssd"));
  EXPECT_EQ(must(rules_of_db(constraint)).labels, yarn::Names{"ssd"});
}

TEST(YarnConstraints, ThatNoRuleCanSayAreRefused) {
  const pb::PlacementConstraintProto fine = cardinality("node", 0, 0, "db");
  const std::vector<std::pair<pb::PlacementConstraintProto, const char*>> cases{
      {composite_of(pb::CompositePlacementConstraintProto::OR, {fine, fine}),
       "cannot choose among"},
      {composite_of(pb::CompositePlacementConstraintProto::DELAYED_OR, {}), "cannot choose among"},
      {cardinality("zone", 0, 0, "db"), "the scope 'zone'"},
      {cardinality("rack", 1, kUnbounded, "db"), "in a rack"},
      {cardinality("rack", 0, 0, "zk"), "in a rack"},
      {cardinality("node", 2, kUnbounded, "zk"), "cannot require 2"},
      {cardinality("node", 0, 2, "zk"), "cannot allow up to 2"},
      {cardinality("node", 0, 2, "db", "all"), "cannot allow up to 2"},
      {cardinality("node", 1, 0, "db"), "at least 1 and at most 0"},
      {cardinality("node", 0, 0, "db", "not-self"), "no namespace of tags 'not-self'"},
      {cardinality("node", 0, 0, "a/b"), "cannot be an allocation tag"},
      {on_attribute(kUnbounded, "java", "17"), "no attribute 'java'"},
      {on_attribute(0, "yarn_node_partition/", "ssd"), "nor rule one out"}};
  for (const auto& [constraint, cause] : cases) {
    EXPECT_THAT(refusal(rules_of_db(constraint)), HasSubstr(cause));
  }
}

TEST(YarnSchedulingRequests, AddUpInOneGroupAndAreGrantedInOrder) {
  RequestingMaster master;
  master.send({request_for(7, 1, "db"), request_for(8, 2, "db")});
  master.send({request_for(7, 1, "db")});
  EXPECT_EQ(master.only_group().count, 4);
  EXPECT_THAT(master.only_group().tags, ElementsAre("db", "application_1_0001/db"));
  EXPECT_THAT(master.only_group().labels, ElementsAre("usual"));

  const pb::ContainerProto first = master.grant();
  EXPECT_EQ(first.request_id(), 7);
  EXPECT_THAT(first.tags(), ElementsAre("db"));
  EXPECT_EQ(master.grant().request_id(), 8);
  master.send({request_for(8, 0, "db")});
  EXPECT_EQ(master.only_group().count, 1);
  EXPECT_EQ(master.grant().request_id(), 7);
}

TEST(YarnSchedulingRequests, KeepBothTheRegisteredConstraintAndTheirOwn) {
  pb::RegisterApplicationMasterRequestProto registration;
  pb::PlacementConstraintMapEntryProto& entry = *registration.add_constraints();
  entry.add_tags("db");
  *entry.mutable_constraint() = cardinality("rack", 0, 0, "db");
  RequestingMaster tagged(registration);
  tagged.send({request_for(1, 1, "db", on_attribute(kUnbounded, "yarn_node_partition/", ""))});
  EXPECT_EQ(tagged.only_group().spread, Scope::kRack);
  EXPECT_THAT(tagged.only_group().labels, IsEmpty());

  RequestingMaster other(registration);
  other.send({request_for(1, 1, "web")});
  EXPECT_EQ(other.only_group().spread, std::nullopt);

  *entry.mutable_constraint() = cardinality("rack", 0, 0, "web");
  EXPECT_THAT(refusal(yarn::SchedulingRequests::open(registration, {}, {})),
              HasSubstr("in a rack"));
}

TEST(YarnSchedulingRequests, ARejectedOneChangesNothing) {
  RequestingMaster master;
  const pb::PlacementConstraintProto limit = cardinality("node", 0, 1, "db");
  pb::SchedulingRequestProto opportunistic = request_for(2, 1, "db", limit);
  opportunistic.mutable_execution()->set_type(2);
  EXPECT_THAT(master.send({opportunistic, request_for(1, 1, "db", limit)}),
              HasSubstr("no opportunistic"));
  EXPECT_THAT(master.send({request_for(3, -1, "db", limit)}), HasSubstr("-1 containers"));
  EXPECT_THAT(master.send({request_for(4, 100, "db", limit)}), HasSubstr("too many"));
  EXPECT_THAT(master.send({request_for(5, 1, "db")}), HasSubstr("counts the containers"));
  EXPECT_EQ(master.only_group().count, 1);

  RequestingMaster registered_again({}, {master.only_group()});
  EXPECT_THAT(registered_again.send({request_for(5, 1, "db")}), HasSubstr("counts the containers"));
}

TEST(YarnPreemption, ANoticeStandsUntilItIsCalledOffOrTheContainerIsGivenBack) {
  const auto is_listed = [](const Attempt& attempt) {
    return yarn::is_under_notice(RunningAttempt::from(attempt, {}));
  };
  EXPECT_TRUE(is_listed({.notice = Notice{}}));
  EXPECT_TRUE(is_listed({.reason = EndReason::kPreempted, .notice = Notice{}}));
  EXPECT_FALSE(is_listed({}));
  EXPECT_FALSE(is_listed({.notice = Notice{.called_off = true}}));
  EXPECT_FALSE(is_listed({.reason = EndReason::kCancelled, .notice = Notice{}}));
}

}  // namespace heddle::testing
