// What scenarios cannot show: restarts, retries and how a task's end is judged.

#include "base/text.h"
#include "core/sched/preempt/planner.h"
#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

// A task at priority 0 fills the node, and has notice for one at priority 9.
class Notices : public ::testing::Test {
 protected:
  Notices() {
    cluster.advance(100s);
    taker = cluster.submit({.gib = 8, .priority = 9});
  }

  Scenario cluster{
      {Scenario::node("n", 4, 8)},
      cluster_of(R"(queue = [{ path = "default", preempt_after = "0s", max_grace = "10s" }])")};
  JobId victim = cluster.submit({.gib = 8});
  AttemptId task{.job = victim, .serial = 1};
  JobId taker{};
};

TEST_F(Notices, GraceIsKeptAcrossARestartAndAReload) {
  cluster.advance(9s);
  cluster.restart();
  must(cluster.reload(ClusterSpec(cluster.control->view().cluster())));
  EXPECT_EQ(cluster.on_nodes.at(task).warnings, 1);
  EXPECT_FALSE(cluster.on_nodes.at(task).stop);
  EXPECT_THAT(cluster.why(taker), StartsWith("room is being taken for 1 task"));
  cluster.advance(1s);
  EXPECT_EQ(cluster.on_nodes.at(task).stop, Urgency::kAtOnce);

  cluster.end(task, {.signal = 9, .interrupted = true});
  cluster.restart();
  EXPECT_EQ(cluster.state(taker), State::kRunning);
  EXPECT_EQ(cluster.attempts(victim)[0].failures, 0);
  EXPECT_EQ(cluster.attempts(victim)[0].message.str(),
            "was preempted for job 2 of queue 'default', which has a higher priority");
  EXPECT_EQ(cluster.control->view().last_notice(victim).value().taker, taker);
  EXPECT_EQ(cluster.status(victim).losses.work_core_s, 110);
}

TEST_F(Notices, ExitWithinTheGraceIsAPreemptionEvenIfTheKillWasCalledOff) {
  cluster.cancel(taker);
  cluster.advance(10s);
  EXPECT_FALSE(cluster.on_nodes.at(task).stop);
  must(cluster.control->tasks().note_checkpoint(cluster.now, task));
  cluster.end(task, {.exit_code = 0});
  EXPECT_EQ(cluster.attempts(victim)[0].reason, EndReason::kPreempted);
  EXPECT_EQ(cluster.state(victim), State::kRunning);
  EXPECT_EQ(cluster.control->view().losses_of(kRootQueue).preemptions, 1);
  EXPECT_EQ(cluster.control->view().losses_of(kRootQueue).work_core_s, 0);
}

TEST_F(Notices, ExitAfterACalledOffGraceIsTheTasksOwn) {
  must(cluster.change(taker, {.priority = 0}));
  cluster.advance(11s);
  cluster.end(task, {.exit_code = 0});
  EXPECT_EQ(cluster.state(victim), State::kSucceeded);
}

TEST_F(Notices, TaskThatEndedBeforeItsNoticeKeepsItsResult) {
  cluster.end(task, {.exit_code = 0, .ended = cluster.now - 1ms});
  EXPECT_EQ(cluster.state(victim), State::kSucceeded);
}

TEST_F(Notices, ExitOnTheSignalIsAPreemptionThoughTheNodesClockIsBehind) {
  cluster.end(task, {.exit_code = 0, .ended = cluster.now - 1s, .warned = Warned::kWithinGrace});
  EXPECT_EQ(cluster.state(victim), State::kPending);
}

TEST_F(Notices, ExitOnTheSignalIsAPreemptionThoughAnotherStopCrossedTheNews) {
  must(cluster.control->nodes().drain("n", cluster.now));
  cluster.step();
  cluster.end(task, {.exit_code = 0, .ended = cluster.now, .warned = Warned::kWithinGrace});
  EXPECT_EQ(cluster.state(victim), State::kPending);
}

TEST_F(Notices, TaskThatNeverGotTheSignalKeepsItsResult) {
  cluster.advance(5s);
  cluster.end(task, {.exit_code = 0, .ended = cluster.now, .warned = Warned::kNever});
  EXPECT_EQ(cluster.state(victim), State::kSucceeded);
}

TEST(Victims, CheckpointsAndCostsDecideWhoLosesLeast) {
  Scenario cluster({Scenario::node("n", 4, 3)},
                   cluster_of(R"(queue = [{ path = "default", preempt_after = "0s" }])"));
  const std::vector<AttemptId> tasks = cluster.running(cluster.submit({.count = 3}));
  cluster.advance(100s);
  must(cluster.control->tasks().note_checkpoint(cluster.now - 10s, tasks[0]));
  must(cluster.control->tasks().note_checkpoint(cluster.now - 2s, tasks[2]));
  EXPECT_THAT(must(cluster.control->tasks().set_preempt_cost(tasks[2], 1e6)),
              ElementsAre(HasSubstr("lowered to 100")));
  cluster.step();
  cluster.restart();
  cluster.submit({.priority = 1});
  EXPECT_EQ(cluster.on_nodes.at(tasks[0]).warnings, 1);
  cluster.submit({.priority = 1});
  EXPECT_EQ(cluster.on_nodes.at(tasks[1]).warnings, 1);
  EXPECT_EQ(cluster.on_nodes.at(tasks[2]).warnings, 0);
}

TEST(Victims, NoneIsNeededWhereATaskIsBeingStoppedAnyway) {
  Scenario cluster({Scenario::node("n", 4, 2)},
                   cluster_of(R"(queue = [{ path = "default", preempt_after = "0s" }])"));
  const JobId low = cluster.submit(Ask{});
  cluster.cancel(cluster.submit({.priority = 9}));
  cluster.submit({.priority = 5});
  EXPECT_EQ(cluster.on_nodes.at(cluster.running(low)[0]).warnings, 0);
}

TEST(Victims, QueueAtItsMaximumMakesRoomWithinIt) {
  Scenario cluster(
      {Scenario::node("n", 4, 8)},
      cluster_of(
          R"(queue = [{ path = "default", preempt_after = "0s", max = { memory = "2GiB" } }])"));
  const JobId low = cluster.submit({.gib = 2});
  const JobId high = cluster.submit({.priority = 5});
  cluster.end(low, {.exit_code = 1});
  EXPECT_EQ(cluster.state(high), State::kRunning);
  EXPECT_EQ(cluster.state(low), State::kPending);
}

TEST(Victims, RoomStaysTheTakersThoughAGangThatAvoidsItWaitsForTheSameNode) {
  Scenario cluster(
      {Scenario::node("a", 4, 8), Scenario::node("b", 4, 8)},
      cluster_of(R"(queue = [{ path = "default", preempt_after = "0s", max_grace = "10s" }])"));
  cluster.submit({.gib = 8, .priority = 9});
  const AttemptId victim = cluster.running(cluster.submit({.gib = 8}))[0];
  JobSpec tagged = job_of({.gib = 8, .priority = 9});
  tagged.groups[0].tags = {"db"};
  const JobId taker = cluster.submit(tagged);

  // Its second task avoids nothing, so room is held for that one on the victim's node.
  JobSpec gang = job_of({.gib = 8});
  gang.gang = true;
  gang.groups.push_back(gang.groups[0]);
  gang.groups[1].name = "other";
  gang.groups[0].avoid = {"db"};
  EXPECT_THAT(cluster.why(cluster.submit(gang)), HasSubstr("room is held for it"));
  EXPECT_THAT(cluster.why(taker), StartsWith("room is being taken for 1 task"));

  cluster.advance(10s);
  EXPECT_EQ(cluster.on_nodes.at(victim).stop, Urgency::kAtOnce);
  EXPECT_THAT(cluster.why(taker), StartsWith("room is being taken for 1 task"));
  cluster.end(victim, {.signal = 9, .interrupted = true});
  EXPECT_EQ(cluster.state(taker), State::kRunning);
}

TEST(Gang, UsesOneRetryHoweverManyMembersFailAndRunsAgainWhole) {
  Scenario cluster;
  JobSpec spec = job_of({.count = 3});
  spec.gang = true;
  spec.retries = 1;
  const JobId gang = cluster.submit(spec);
  cluster.end(gang);
  cluster.end(gang, {.exit_code = 1});
  EXPECT_THAT(cluster.why(gang), StartsWith("its gang starts again whole once 1 task"));
  cluster.restart();
  cluster.end(gang, {.exit_code = 1});
  cluster.advance(1s);

  const std::vector<AttemptId> again = cluster.running(gang);
  ASSERT_EQ(again.size(), 3);
  const Launch& last = cluster.on_nodes.at(again[2]).launch;
  EXPECT_EQ(std::tuple(last.index, last.number, last.gang->rank), std::tuple(2, 2, 2));
  cluster.end(gang, {.exit_code = 7});
  cluster.end(gang, {.interrupted = true});
  cluster.end(gang, {.interrupted = true});
  EXPECT_EQ(cluster.state(gang), State::kFailed);
  EXPECT_EQ(cluster.status(gang).first_failure->exit_status, 7);
}

// With more nodes than a search looks at in full.
class LargeCluster : public ::testing::Test {
 protected:
  static constexpr std::int64_t kNodes = kFewNodes + 100;

  static std::vector<NodeSpec> all_nodes() {
    std::vector<NodeSpec> nodes;
    nodes.reserve(kNodes);
    for (int i = 0; i < kNodes; ++i) nodes.push_back(Scenario::node(compose("n{}", i), 4, 8));
    return nodes;
  }

  [[nodiscard]] std::vector<AttemptId> warned() const {
    std::vector<AttemptId> found;
    for (const auto& [id, task] : cluster.on_nodes) {
      if (task.warnings > 0) found.push_back(id);
    }
    return found;
  }

  Scenario cluster{all_nodes(), cluster_of(R"(queue = [
    { path = "steady", preemptible = false },
    { path = "lab", preempt_after = "0s" },
    { path = "capped", preempt_after = "0s", max = { memory = "16GiB" } }])")};
};

TEST_F(LargeCluster, FewPossibleVictimsAreFoundAndTheCheapestIsTaken) {
  cluster.submit({.count = kNodes - 2, .gib = 8, .queue = "steady"});
  cluster.submit({.gib = 8, .queue = "lab"});
  cluster.advance(100s);
  const JobId newer = cluster.submit({.gib = 8, .queue = "lab"});
  cluster.advance(100s);
  cluster.submit({.gib = 8, .queue = "lab", .priority = 9});
  EXPECT_THAT(warned(), ElementsAre(AttemptId{.job = newer, .serial = 1}));
}

TEST_F(LargeCluster, GuaranteeIsTakenFromTheOneQueueThatMayLose) {
  cluster.submit({.count = kNodes - 3, .gib = 8, .queue = "steady"});
  const JobId borrower = cluster.submit({.count = 3, .gib = 8, .queue = "lab"});
  must(cluster.reload(cluster_of(R"(queue = [
    { path = "steady", preemptible = false, weight = 1000 }, { path = "lab" },
    { path = "owed", preempt_after = "0s", min = { memory = "8GiB" } }])")));
  cluster.submit({.gib = 8, .queue = "owed"});
  ASSERT_EQ(warned().size(), 1);
  EXPECT_EQ(warned()[0].job, borrower);
}

TEST_F(LargeCluster, GangGetsFreeNodesInEachRackThatItNeedsBesideItsVictim) {
  for (NodeSpec& node : all_nodes()) {
    if (node.name != "n600" && node.name != "n601") continue;
    node.rack = node.name;
    node.labels = {node.name};
    cluster.join(node);
  }
  JobSpec low = job_of({.gib = 8, .queue = "lab"});
  low.groups[0].labels = {"n600"};
  const JobId victim = cluster.submit(low);
  JobSpec gang = job_of({.count = 3, .gib = 8, .queue = "lab", .priority = 9});
  gang.gang = true;
  gang.groups[0].spread = Scope::kRack;
  cluster.submit(gang);
  EXPECT_THAT(warned(), ElementsAre(AttemptId{.job = victim, .serial = 1}));
}

TEST_F(LargeCluster, QueueAtItsMaximumTakesFromItselfThoughNodesAreFree) {
  const JobId low = cluster.submit({.count = 2, .gib = 8, .queue = "capped"});
  cluster.submit({.gib = 8, .queue = "capped", .priority = 9});
  ASSERT_EQ(warned().size(), 1);
  EXPECT_EQ(warned()[0].job, low);
}

TEST_F(LargeCluster, VictimOnASmallNodeOpensAFreeOneThatALabelMaxHadClosed) {
  must(cluster.reload(cluster_of(R"(queue = [
    { path = "lab", preempt_after = "0s", label_max = { x = { memory = "16GiB" } } }])")));
  const auto labelled = [](auto thing) {
    thing.labels = {"x"};
    return thing;
  };
  const auto submit = [&](const Ask& ask) {
    JobSpec spec = job_of(ask);
    spec.groups[0] = labelled(spec.groups[0]);
    return cluster.submit(spec);
  };
  cluster.join(labelled(Scenario::node("small", 4, 8)));
  const JobId low = submit({.gib = 8, .queue = "lab"});
  cluster.join(labelled(Scenario::node("large", 4, 16)));
  submit({.gib = 16, .queue = "lab", .priority = 9});
  EXPECT_THAT(warned(), ElementsAre(AttemptId{.job = low, .serial = 1}));
}

TEST(EffortBudget, NoticeThatLostItsGroundDuringADebtIsCalledOffOnceThatIsRepaid) {
  // Each search works out the shares of all these queues.
  std::string queues = R"(queue = [{ path = "a" }, { path = "b", preempt_after = "0s" })";
  for (int count = 0; count < 1500; ++count) queues += compose(", {{ path = 'q{}' }}", count);
  NodeSpec wanted = Scenario::node("wanted", 4, 4);
  wanted.labels = {"x"};
  Scenario cluster({wanted}, cluster_of(queues + "]"));
  const JobId victim = cluster.submit({.gib = 4, .queue = "a"});
  cluster.join(Scenario::node("other", 4, 4));
  const JobId other = cluster.submit({.gib = 4, .queue = "a"});
  JobSpec taker = job_of({.gib = 4, .queue = "b"});
  taker.groups[0].labels = {"x"};
  cluster.submit(taker);
  const AttemptId attempt = cluster.running(victim).at(0);
  ASSERT_EQ(cluster.on_nodes.at(attempt).warnings, 1);

  for (int round = 0; round < 70; ++round) must(cluster.change(other, {.priority = round % 2}));
  cluster.end(other);
  cluster.advance(1s);
  cluster.advance(60s);
  EXPECT_FALSE(cluster.on_nodes.at(attempt).stop);
}

TEST(EffortBudget, DebtIsRepaidByTimeAndByEndsAndRestEarnsNoMoreThanTheMost) {
  EffortBudget budget;
  budget.earn_until(Time(24h));
  budget.spend(EffortBudget::kMost + 100'000);
  ASSERT_TRUE(budget.is_overdrawn());
  const Time repaid = budget.repaid_at();
  EffortBudget busy = budget;
  for (int ends = 0; ends < 100; ++ends) busy.earn_for_an_end();
  EXPECT_LT(busy.repaid_at(), repaid);
  budget.earn_until(repaid - 2ms);
  EXPECT_TRUE(budget.is_overdrawn());
  budget.earn_until(repaid);
  EXPECT_FALSE(budget.is_overdrawn());
}

}  // namespace heddle::testing
