// A node from its joining to its loss, as Control sees it.

#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

// Two nodes of 4 cores and 4 GiB, and two queues that are each guaranteed half and preempt at once.
class NodeStory : public ::testing::Test {
 protected:
  static NodeSpec small(std::string name) { return Scenario::node(std::move(name), 4, 4); }
  static ClusterSpec halves() {
    ClusterSpec spec = cluster_of(R"(queue = [{ path = "default", preempt_after = "0s" },
                                              { path = "other", preempt_after = "0s" }])");
    spec.queues[1].min.fraction_of_each = spec.queues[2].min.fraction_of_each = 0.5;
    return spec;
  }

  JobId submit_to(const std::string& node, const Ask& ask = {}, bool fence = false) {
    JobSpec spec = job_of(ask);
    spec.groups[0].prefer_nodes = {node};
    spec.fence = fence;
    return cluster.submit(spec);
  }
  void drain(const std::string& node, std::optional<Time> deadline = {}) {
    must(cluster.control->nodes().drain(node, deadline));
    cluster.step();
  }
  void lose(const std::string& node) {
    cluster.control->reconciler().lose_node(cluster.now, node);
    cluster.step();
  }
  Result<> remove(const std::string& node) {
    Result<> removed = cluster.control->reconciler().remove_node(cluster.now, node);
    cluster.step();
    return removed;
  }
  void fail_tasks(JobId job, const std::string& node, int count, const Outcome& how) {
    for (int failed = 0; failed < count; ++failed) cluster.end(task_on(job, node), how);
  }

  [[nodiscard]] AttemptId task_on(JobId job, const std::string& node) const {
    for (const AttemptId id : cluster.running(job)) {
      if (cluster.on_nodes.at(id).node == node) return id;
    }
    throw std::runtime_error("the job has no task on " + node);
  }
  [[nodiscard]] NodeState state_of(const std::string& node) const {
    return cluster.view_of(node).state;
  }
  [[nodiscard]] double memory(Amounts QueueView::* figure, std::size_t queue = 0) const {
    return (cluster.control->view().queues().at(queue).*figure).at("memory");
  }
  [[nodiscard]] bool disturbs_a_task() const {
    return std::ranges::any_of(cluster.on_nodes, [](const auto& entry) {
      return entry.second.warnings > 0 || entry.second.stop;
    });
  }

  Scenario cluster{{small("a"), small("b")}, halves()};
};

TEST_F(NodeStory, LateNewsFromAFormerNodeOfTheSameNameLeavesNoGhostUse) {
  drain("b");
  const JobId job = cluster.submit({.gib = 3});
  const AttemptId old = task_on(job, "a");
  cluster.on_nodes.erase(old);  // It has ended, and the message is on its way.
  cluster.silence("a");
  EXPECT_EQ(memory(&QueueView::used), 3072);

  must(remove("a"));
  EXPECT_EQ(memory(&QueueView::used), 0);
  must(cluster.control->nodes().enroll("a", "key of a"));
  cluster.join(small("a"));
  EXPECT_EQ(memory(&QueueView::used), 3072);

  cluster.control->tasks().observe_end(cluster.now, cluster.control->nodes().id_of("a"), old,
                                       {.exit_code = 0});
  cluster.step();
  EXPECT_EQ(memory(&QueueView::used), 3072);
  EXPECT_EQ(cluster.view_of("a").used.memory_mib, 3072);
  cluster.end(job);
  EXPECT_EQ(cluster.view_of("a").used, Resources{});
  EXPECT_EQ(cluster.state(job), State::kSucceeded);
}

TEST_F(NodeStory, GuaranteesAndTasksAreAsBeforeWhileTheNodesRejoinOneByOne) {
  const JobId first = submit_to("a", {.count = 4});
  const JobId second = submit_to("b", {.count = 6, .queue = "other"});
  const auto expect_as_before = [&] {
    EXPECT_EQ(memory(&QueueView::min, 1), 4096);
    EXPECT_EQ(memory(&QueueView::min, 2), 4096);
    EXPECT_EQ(memory(&QueueView::used), 8192);
    EXPECT_EQ(cluster.attempts(first).size() + cluster.attempts(second).size(), 8);
    EXPECT_FALSE(disturbs_a_task());
  };
  expect_as_before();
  cluster.restart_with_all_nodes_silent();
  cluster.advance(10s);
  expect_as_before();
  cluster.join(small("a"));
  expect_as_before();
  cluster.join(small("b"));
  expect_as_before();
}

TEST_F(NodeStory, SilentNodeKeepsItsTasksAndTheirResults) {
  const JobId job = submit_to("a");
  cluster.silence("a");
  cluster.on_nodes.at(task_on(job, "a")).outcome = {.exit_code = 0};
  EXPECT_EQ(state_of("a"), NodeState::kSilent);
  EXPECT_EQ(cluster.attempts(cluster.submit({.count = 8})).size(), 4);

  cluster.join(small("a"));
  EXPECT_EQ(cluster.state(job), State::kSucceeded);
  EXPECT_EQ(cluster.view_of("a").used.tasks, 4);
}

TEST_F(NodeStory, LostNodesTasksStartElsewhereAndAreKilledOnItsReturn) {
  const JobId job = submit_to("a");
  const AttemptId old = task_on(job, "a");
  cluster.silence("a");
  lose("a");
  cluster.advance(1min);
  cluster.restart();
  EXPECT_EQ(state_of("a"), NodeState::kLost);
  EXPECT_EQ(memory(&QueueView::min, 1), 2048);
  EXPECT_EQ(cluster.attempts(job)[0].failures, 0);

  cluster.join(small("a"));
  EXPECT_EQ(cluster.on_nodes.at(old).stop, Urgency::kAtOnce);
  cluster.end(old, {.exit_code = 0});
  EXPECT_EQ(cluster.state(job), State::kRunning);
  cluster.end(task_on(job, "b"), {.exit_code = 0});
  EXPECT_EQ(cluster.state(job), State::kSucceeded);
}

TEST_F(NodeStory, DrainWithoutADeadlineLetsTasksEnd) {
  const JobId job = submit_to("a");
  drain("a");
  cluster.restart();
  cluster.advance(24h);
  EXPECT_EQ(state_of("a"), NodeState::kDraining);
  EXPECT_FALSE(disturbs_a_task());

  const JobId later = cluster.submit({.count = 8});
  cluster.end(job);
  EXPECT_EQ(state_of("a"), NodeState::kDrained);
  must(cluster.control->nodes().resume("a"));
  cluster.step();
  EXPECT_EQ(cluster.running(later).size(), 8);
}

TEST_F(NodeStory, DrainsDeadlineSurvivesARestartAndUsesNoRetry) {
  const JobId job = submit_to("a");
  const AttemptId task = task_on(job, "a");
  drain("a", cluster.now + 60s);
  cluster.advance(59s);
  cluster.restart();
  EXPECT_FALSE(disturbs_a_task());
  EXPECT_EQ(cluster.wake_at, cluster.now + 1s);

  cluster.advance(1s);
  EXPECT_EQ(cluster.on_nodes.at(task).stop, Urgency::kWithGrace);
  cluster.end(task, {.signal = 15, .interrupted = true});
  cluster.advance(1min);
  EXPECT_EQ(cluster.attempts(job).at(1).node, "b");
  EXPECT_EQ(cluster.attempts(job).at(1).failures, 0);
}

TEST_F(NodeStory, ResumeCallsOffTheDeadline) {
  submit_to("a");
  drain("a", cluster.now + 60s);
  must(cluster.control->nodes().resume("a"));
  cluster.advance(60s);
  EXPECT_FALSE(disturbs_a_task());
}

TEST_F(NodeStory, ClosedNodeCausesNoPreemptionElsewhere) {
  submit_to("a", {.count = 2});
  submit_to("a", {.count = 2, .queue = "other"});
  submit_to("b", {.count = 2});
  submit_to("b", {.count = 3, .queue = "other"});
  drain("a");
  cluster.advance(1min);
  EXPECT_EQ(memory(&QueueView::share, 1), 4096);
  cluster.silence("a");
  cluster.advance(1min);
  EXPECT_EQ(memory(&QueueView::share, 1), 4096);
  EXPECT_FALSE(disturbs_a_task());
}

TEST_F(NodeStory, UnhealthyNodeKeepsItsTasksAndGetsNoMore) {
  submit_to("a");
  cluster.join(small("a"), "its disk is full");
  const JobId later = cluster.submit({.count = 7});
  EXPECT_EQ(state_of("a"), NodeState::kUnhealthy);
  EXPECT_EQ(cluster.view_of("a").trouble, "its disk is full");
  EXPECT_EQ(cluster.running(later).size(), 4);
  EXPECT_THAT(cluster.why(later), HasSubstr("free and 'a' is unhealthy;"));
  EXPECT_FALSE(disturbs_a_task());

  cluster.join(small("a"));
  EXPECT_EQ(cluster.running(later).size(), 7);
}

TEST_F(NodeStory, WhyNamesTheClosedNodesThatWouldSuit) {
  for (const char* const name : {"c", "d", "e", "f"}) cluster.join(Scenario::node(name, 4, 16, 1));
  for (const char* const name : {"a", "c", "d", "e"}) cluster.silence(name);
  drain("f");
  const Admitted job =
      must(cluster.control->admission().submit(cluster.now, {}, job_of({.gpus = 1})));
  cluster.step();
  const std::string why =
      "no node that suits it accepts tasks now: 'f' is drained, 'c', 'd' and 1 more are silent";
  EXPECT_THAT(cluster.why(job.id), StartsWith(why));
  EXPECT_THAT(job.warnings, ElementsAre(HasSubstr(why)));
  EXPECT_THAT(cluster.why(cluster.submit({.gib = 17})), HasSubstr("no node has more than"));
}

TEST_F(NodeStory, NodeOnWhichAJobFailsThatSucceedsElsewhereIsSetAsideForAWhile) {
  const JobId job = cluster.submit({.count = 100});
  cluster.end(task_on(job, "b"), {.exit_code = 0});
  fail_tasks(job, "a", 9, {.exit_code = 1});
  EXPECT_EQ(state_of("a"), NodeState::kReady);
  fail_tasks(job, "a", 1, {.exit_code = 1});
  EXPECT_EQ(state_of("a"), NodeState::kSetAside);
  EXPECT_EQ(cluster.view_of("a").used.tasks, 3);

  fail_tasks(job, "b", 10, {.exit_code = 1});
  EXPECT_EQ(state_of("b"), NodeState::kReady) << "it is the last";
  cluster.advance(10min);
  EXPECT_EQ(cluster.view_of("a").used.tasks, 4);
}

TEST_F(NodeStory, NodeThatCannotStartTasksIsSetAside) {
  fail_tasks(cluster.submit({.count = 8}), "a", 10, {.interrupted = true, .ended = cluster.now});
  EXPECT_EQ(state_of("a"), NodeState::kSetAside);
}

TEST_F(NodeStory, JobThatFailsEverywhereSetsNoNodeAside) {
  const JobId job = cluster.submit({.count = 100});
  fail_tasks(job, "a", 30, {.exit_code = 1});
  fail_tasks(job, "b", 30, {.exit_code = 1});
  EXPECT_EQ(state_of("a"), NodeState::kReady);
  EXPECT_EQ(state_of("b"), NodeState::kReady);
}

TEST_F(NodeStory, NamePassesToAnotherMachineOnlyOnceItsHolderIsGone) {
  submit_to("a");
  const auto enroll = [&] { return refusal(cluster.control->nodes().enroll("a", "another key")); };
  EXPECT_THAT(enroll(), HasSubstr("the name 'a' is taken by another node, which is connected"));
  cluster.silence("a");
  EXPECT_THAT(enroll(), HasSubstr("which has 1 task"));
  lose("a");
  EXPECT_EQ(enroll(), "accepted");
  cluster.step();

  cluster.restart();
  EXPECT_TRUE(cluster.control->view().check_node({.spec = small("a"), .key = "another key"}));
  EXPECT_THAT(refusal(cluster.control->view().check_node({.spec = small("a"), .key = "key of a"})),
              HasSubstr("its name has passed to another machine"));
}

TEST_F(NodeStory, RemovalWaitsForTasksThatMayBeFencedAndLasts) {
  submit_to("a", {}, /*fence=*/true);
  EXPECT_THAT(refusal(remove("a")), HasSubstr("'a' still runs tasks"));
  cluster.silence("a");
  EXPECT_THAT(refusal(remove("a")), HasSubstr("'a' may still run fenced tasks"));
  lose("a");
  must(remove("a"));

  cluster.restart();
  EXPECT_EQ(cluster.control->view().nodes().size(), 1);
  EXPECT_THAT(refusal(remove("a")), HasSubstr("there is no node 'a'"));
  EXPECT_THAT(refusal(cluster.control->view().check_node({.spec = small("a"), .key = "key of a"})),
              HasSubstr("was removed from the cluster"));
}

TEST_F(NodeStory, ACancelledJobNamesTheNodesWhereItsProcessesMayBeLeft) {
  const JobId job = submit_to("a");
  const JobId fenced = submit_to("a", {}, /*fence=*/true);
  const AttemptId stray = task_on(job, "a");
  const auto unreachable = [&](JobId id) { return cluster.control->view().unreachable_nodes(id); };
  cluster.silence("a");
  cluster.cancel(job);
  cluster.cancel(fenced);
  EXPECT_THAT(unreachable(fenced), ElementsAre("a"));
  lose("a");
  cluster.restart();
  EXPECT_EQ(cluster.state(job), State::kCancelled);
  EXPECT_THAT(unreachable(job), ElementsAre("a"));
  EXPECT_THAT(unreachable(fenced), IsEmpty());

  cluster.join(small("a"));
  EXPECT_THAT(unreachable(job), ElementsAre("a")) << "it has only been told to kill it";
  cluster.end(stray, {.interrupted = true});
  EXPECT_THAT(unreachable(job), IsEmpty());
}

TEST_F(NodeStory, NodeThatTakesARemovedOnesNameDoesNotInheritItsSize) {
  cluster.silence("a");
  must(remove("a"));
  must(cluster.control->nodes().enroll("a", "another key"));
  EXPECT_EQ(cluster.view_of("a").spec.capacity, Resources{});
}

TEST_F(NodeStory, EndIsDatedWithinTheAttemptWhateverTheNodesClockSays) {
  cluster.advance(1h);
  const JobId job = cluster.submit({.count = 2});
  cluster.advance(5s);
  cluster.end(job, {.exit_code = 0, .ended = cluster.now - 1min});
  cluster.end(job, {.exit_code = 0, .ended = cluster.now + 1min});
  EXPECT_EQ(cluster.attempts(job)[0].outcome.ended, cluster.now - 5s);
  EXPECT_EQ(cluster.attempts(job)[1].outcome.ended, cluster.now);
}

}  // namespace heddle::testing
