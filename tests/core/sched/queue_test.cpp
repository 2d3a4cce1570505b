#include "core/lifecycle/access.h"
#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

Scenario with_queues(std::string_view toml, NodeSpec node = Scenario::node("n", 100, 100)) {
  return Scenario({std::move(node)}, cluster_of(toml));
}

Amounts share_of(const Scenario& cluster, std::string_view queue) {
  return cluster.control->view()
      .queues()[raw(must(find_queue(cluster.control->view().cluster(), queue)))]
      .share;
}

// All arrive in one instant.
std::vector<JobId> submit_together(Scenario& cluster, const std::vector<Ask>& asks) {
  std::vector<JobId> ids;
  ids.reserve(asks.size());
  for (const Ask& ask : asks) {
    ids.push_back(
        must(cluster.control->admission().submit(cluster.now, {.name = "ann"}, job_of(ask))).id);
  }
  cluster.step();
  return ids;
}

std::vector<std::size_t> running_of(const Scenario& cluster, const std::vector<JobId>& jobs) {
  std::vector<std::size_t> counts;
  counts.reserve(jobs.size());
  for (const JobId job : jobs) counts.push_back(cluster.running(job).size());
  return counts;
}

}  // namespace

TEST(Shares, WeightsSplitWhatGuaranteesAndLimitsLeave) {
  Scenario cluster = with_queues(R"(queue = [{ path = "a", min = { memory = "40GiB" } },
    { path = "b", weight = 2 }, { path = "c", weight = 3, max = "25%" }])");
  const auto jobs = submit_together(
      cluster,
      {{.count = 100, .queue = "a"}, {.count = 100, .queue = "b"}, {.count = 100, .queue = "c"}});
  EXPECT_THAT(running_of(cluster, jobs), ElementsAre(40, 35, 25));
  EXPECT_EQ(share_of(cluster, "a").at("memory"), 40 * 1024);
  EXPECT_EQ(share_of(cluster, "b").at("memory"), 35 * 1024);
  EXPECT_EQ(share_of(cluster, "c").at("memory"), 25 * 1024);
}

TEST(Shares, StopAtDemandAndWeightZeroGetsTheRest) {
  Scenario cluster = with_queues(R"(queue = [{ path = "a", weight = 9 }, { path = "p.b" },
    { path = "p.c" }, { path = "z", weight = 0 }])");
  const auto jobs = submit_together(cluster, {{.count = 100, .queue = "z"},
                                              {.count = 10, .queue = "a"},
                                              {.count = 5, .queue = "p.b"},
                                              {.count = 60, .queue = "p.c"}});
  EXPECT_THAT(running_of(cluster, jobs), ElementsAre(25, 10, 5, 60));
  EXPECT_EQ(share_of(cluster, "p").at("memory"), 65 * 1024);
  EXPECT_EQ(share_of(cluster, "z").at("memory"), 25 * 1024);
}

TEST(Shares, GuaranteesThatExceedTheParentShrinkInProportion) {
  Scenario cluster = with_queues(R"(queue = [{ path = "p.a", min = { memory = "90GiB" } },
    { path = "b", min = { memory = "60GiB" } }, { path = "c", weight = 100 }])");
  const auto jobs = submit_together(
      cluster,
      {{.count = 100, .queue = "c"}, {.count = 100, .queue = "p.a"}, {.count = 100, .queue = "b"}});
  EXPECT_THAT(running_of(cluster, jobs), ElementsAre(0, 60, 40));
  EXPECT_EQ(share_of(cluster, "p.a").at("memory"), 60 * 1024);
}

// The example of Ghodsi et al., "Dominant Resource Fairness", NSDI 2011.
TEST(Shares, DominantSharesAreEqualBetweenQueuesAndBetweenJobs) {
  for (const char* const second : {"a", "b"}) {
    Scenario cluster =
        with_queues(R"(queue = [{ path = "a" }, { path = "b" }])", Scenario::node("n", 9, 18));
    const auto jobs =
        submit_together(cluster, {{.count = 50, .millicores = 1000, .gib = 4, .queue = "a"},
                                  {.count = 50, .millicores = 3000, .gib = 1, .queue = second}});
    EXPECT_THAT(running_of(cluster, jobs), ElementsAre(3, 2));
    EXPECT_THAT(cluster.control->view().share_of(jobs[0])->share,
                ElementsAre(Pair("cores", 3), Pair("memory", 12 * 1024)));
    EXPECT_THAT(cluster.control->view().share_of(jobs[1])->share,
                ElementsAre(Pair("cores", 6), Pair("memory", 2 * 1024)));
  }
}

TEST(Shares, LeafThatHasAllTheCoresLeavesItsSiblingItsGpus) {
  Scenario cluster =
      with_queues(R"(queue = [{ path = "a" }, { path = "p.cpu" }, { path = "p.gpu" }])",
                  Scenario::node("n", 10, 1000, 10));
  cluster.submit({.count = 50, .millicores = 1000, .queue = "p.cpu"});
  const auto jobs = submit_together(cluster, {{.count = 20, .queue = "a", .gpus = 1},
                                              {.count = 20, .queue = "p.gpu", .gpus = 1}});
  EXPECT_THAT(running_of(cluster, jobs), ElementsAre(5, 5));
  EXPECT_EQ(share_of(cluster, "p").at("gpu"), 5);
  EXPECT_EQ(share_of(cluster, "p").at("cores"), 10);
}

TEST(Shares, GuaranteeOfCoresGivesNoClaimOnMemory) {
  Scenario cluster =
      with_queues(R"(queue = [{ path = "a", min = { cores = 50 } }, { path = "b" }])");
  const auto jobs =
      submit_together(cluster, {{.count = 100, .queue = "a"}, {.count = 100, .queue = "b"}});
  EXPECT_THAT(running_of(cluster, jobs), ElementsAre(50, 50));
  EXPECT_EQ(share_of(cluster, "a").at("memory"), 50 * 1024);
}

TEST(Shares, DemandCapBoundsWhatAskingForMoreGains) {
  Scenario cluster = with_queues(
      R"(queue = [{ path = "default", demand_weight = "linear", demand_cap = "300GiB" }])");
  EXPECT_THAT(running_of(cluster, submit_together(cluster, {{.count = 100}, {.count = 5000}})),
              ElementsAre(25, 75));
}

TEST(Shares, ReservingIsHeldToTheShareWhileOtherQueuesSharedTasksNameCores) {
  Scenario cluster =
      with_queues(R"(queue = [{ path = "a" }, { path = "b" }])", Scenario::node("n", 10, 100));
  JobSpec shared = job_of({.millicores = 8000, .queue = "a"});
  shared.cpu = CpuClass::kShared;
  const JobId busy = cluster.submit(shared);
  const JobId greedy = cluster.submit({.count = 10, .millicores = 1000, .queue = "b"});
  EXPECT_EQ(cluster.running(greedy).size(), 5);
  EXPECT_THAT(cluster.why(greedy), HasSubstr("shared tasks are owed 5 cores"));
  cluster.end(busy);
  EXPECT_EQ(cluster.running(greedy).size(), 10);
}

TEST(Priority, OrdersInsideItsLeafAndChangesNoQueuesShare) {
  Scenario cluster = with_queues(R"(queue = [{ path = "a" }, { path = "b" }])");
  const auto jobs = submit_together(cluster, {{.count = 100, .queue = "a", .priority = 1},
                                              {.count = 30, .queue = "a", .priority = 99},
                                              {.count = 100, .queue = "b", .priority = -5}});
  EXPECT_THAT(running_of(cluster, jobs), ElementsAre(20, 30, 50));
  EXPECT_EQ(cluster.control->view().share_of(jobs[0])->share.at("memory"), 20 * 1024);
}

TEST(Priority, AsAFactorMultipliesTheWeight) {
  Scenario cluster = with_queues(R"(queue = [{ path = "default", priority_mode = "factor" }])",
                                 Scenario::node("n", 100, 90));
  const auto jobs = submit_together(
      cluster, {{.count = 99, .priority = -1}, {.count = 99}, {.count = 99, .priority = 2}});
  EXPECT_THAT(running_of(cluster, jobs), ElementsAre(10, 20, 60));
}

TEST(Priority, IsDefaultedThenLoweredThenCheckedAgainstTheAcl) {
  Scenario cluster = with_queues(R"(cluster = { max_priority = 10, default_priority = 1 }
    queue = [{ path = "open", default_priority = 3 }, { path = "default", priority_acl = [
      { users = ["ann"], max = 5, default = 4 }, { groups = ["ops"], max = 10 }] }])");
  const auto submit = [&](const User& user, const Ask& ask) {
    return cluster.control->admission().submit(cluster.now, user, job_of(ask));
  };
  const User ann{.name = "ann"};
  const User bo{.name = "bo", .group_names = {"ops"}};
  EXPECT_EQ(must(submit(ann, {.queue = "open"})).priority, 3);
  EXPECT_EQ(must(submit(ann, {})).priority, 4);
  EXPECT_EQ(must(submit({.name = "cy"}, {})).priority, 1);
  EXPECT_THAT(must(submit(bo, {.priority = 15})).warnings,
              ElementsAre(StartsWith("priority 15 is lowered to 10")));
  EXPECT_THAT(refusal(submit(ann, {.priority = 15})), HasSubstr("allows 'ann' at most 5, not 10"));
  EXPECT_THAT(refusal(submit({.name = "cy"}, {.priority = 2})), HasSubstr("at most 1"));
}

TEST(Priority, AgeLiftsAWaitingJobEvenAcrossARestart) {
  Scenario cluster =
      with_queues(R"(queue = [{ path = "default", age_step = "10m", max_priority = 3 }])");
  const JobId first = cluster.submit({.gib = 100});
  const JobId old = cluster.submit({.gib = 100});
  cluster.advance(25min);
  cluster.restart();
  EXPECT_EQ(cluster.wake_at, Time(30min));
  const JobId newer = cluster.submit({.gib = 100, .priority = 1});
  cluster.end(first);
  EXPECT_EQ(cluster.state(old), State::kRunning);
  cluster.advance(24h);
  EXPECT_EQ(cluster.control->view().share_of(newer)->aged_priority, 3);
}

TEST(Limits, RunningJobsAreAdmittedByPriorityUnderEveryLimitAbove) {
  Scenario cluster = with_queues(R"(queue = [{ path = "p", max_running_jobs = 3 },
    { path = "p.a", max_running_jobs = 2 }, { path = "p.b" }])");
  const JobId a1 = cluster.submit({.queue = "p.a"});
  cluster.submit({.queue = "p.a"});
  const JobId a3 = cluster.submit({.queue = "p.a"});
  const JobId b1 = cluster.submit({.queue = "p.b"});
  const JobId b2 = cluster.submit({.queue = "p.b"});
  const JobId urgent = cluster.submit({.queue = "p.a", .priority = 1});
  EXPECT_THAT(cluster.why(a3), StartsWith("queue 'p.a' may run 2 jobs at once"));
  EXPECT_THAT(cluster.why(b2), StartsWith("queue 'p' may run 3 jobs at once"));
  cluster.end(b1);
  cluster.end(a1);
  EXPECT_THAT(running_of(cluster, {a3, b2, urgent}), ElementsAre(0, 1, 1));
}

TEST(Limits, UserAtTheirLimitDelaysNobodyElse) {
  Scenario cluster =
      with_queues(R"(queue = [{ path = "default", user_max = { memory = "10%" } }])");
  const JobId ann = cluster.submit({.count = 50, .priority = 9});
  EXPECT_EQ(cluster.running(ann).size(), 10);
  EXPECT_EQ(share_of(cluster, "default").at("memory"), 10 * 1024);
  EXPECT_THAT(
      cluster.why(ann),
      StartsWith(
          "user 'ann' in queue 'default' may use 10 GiB of memory (user_max) and uses 10 GiB"));
  EXPECT_EQ(cluster.running(cluster.submit_as("bo", job_of({.count = 50}))).size(), 10);
  EXPECT_THAT(refusal(cluster.control->admission().submit(cluster.now, {}, job_of({.gib = 11}))),
              HasSubstr("could never start"));
}

TEST(Queues, RefuseParentsStrangersAndAnythingWhileStopped) {
  Scenario cluster = with_queues(R"(queue = [{ path = "p", admin_acl = { users = ["boss"] } },
    { path = "p.a", submit_acl = { groups = ["ml"] } }, { path = "old", state = "stopped" }, { path = "old.x" }])");
  const auto submit = [&](const User& user, const char* queue) {
    return refusal(
        cluster.control->admission().submit(cluster.now, user, job_of({.queue = queue})));
  };
  const User ann{.name = "ann", .uid = 7, .group_names = {"ml"}};
  const User boss{.name = "boss", .uid = 8};
  EXPECT_EQ(submit(ann, "root.p.a"), "accepted");
  EXPECT_EQ(submit(boss, "p.a"), "accepted");
  EXPECT_THAT(submit({.name = "bo", .uid = 9}, "p.a"), HasSubstr("submit_acl"));
  EXPECT_THAT(submit(ann, "p"),
              HasSubstr("is a parent, and only leaves hold jobs; choose from: p.a"));
  EXPECT_THAT(submit(ann, "old.x"), HasSubstr("queue 'old' is stopped"));
  EXPECT_TRUE(check_access(cluster.control->view().cluster(), boss,
                           {.owner = ann, .spec = {.queue = "p.a"}}));
  EXPECT_FALSE(check_access(cluster.control->view().cluster(), boss,
                            {.owner = ann, .spec = {.queue = "old.x"}}));
}

// Until both are listed anew, the queue that it left and the one that it entered stand level.
TEST(Queues, WaitingJobMovesBetweenIdleQueuesAndThenRuns) {
  Scenario cluster = with_queues(R"(queue = [{ path = "a" }, { path = "b" }, { path = "c" },
    { path = "d" }, { path = "busy" }])",
                                 Scenario::node("n", 1, 1));
  const JobId blocker = cluster.submit({.queue = "busy"});
  const JobId moved = cluster.submit({.queue = "a"});
  for (int waiting = 0; waiting < 2; ++waiting) {
    for (const char* const queue : {"b", "c", "a", "c", "b", "a"}) {
      must(cluster.change(moved, {.queue = queue}));
    }
    cluster.submit({.queue = "d"});
  }
  cluster.end(cluster.running(blocker).at(0), {.exit_code = 0});
  EXPECT_EQ(cluster.running(moved).size(), 1);
}

TEST(Queues, MoveTakesTheUseAlongButNeverOverALimit) {
  const std::string others =
      R"({ path = "b", max_priority = 2 }, { path = "small", max = { memory = "3GiB" } })";
  Scenario cluster =
      with_queues(R"(queue = [{ path = "a", max = { memory = "4GiB" } }, )" + others + "]");
  const JobId job = cluster.submit({.count = 6, .queue = "a", .priority = 9});
  EXPECT_THAT(refusal(cluster.change(job, {.priority = 1, .queue = "small"})),
              HasSubstr("running tasks have 4 GiB"));
  EXPECT_EQ(cluster.status(job).priority, 9);
  const ClusterSpec without_a = cluster_of("queue = [" + others + "]");
  EXPECT_THAT(refusal(cluster.reload(without_a)), HasSubstr("queue 'a' holds 1 unfinished job"));

  EXPECT_THAT(must(cluster.change(job, {.queue = "b"})), ElementsAre(HasSubstr("lowered to 2")));
  must(cluster.reload(without_a));
  cluster.restart();
  EXPECT_EQ(share_of(cluster, "b").at("memory"), 6 * 1024);
  EXPECT_TRUE(cluster.control->view().cpu_plan(NodeId{0}).contains("shared/queue-a/job-1"));
}

TEST(Gpus, EachTaskKeepsItsOwnAcrossARestart) {
  Scenario cluster({Scenario::node("n", 4, 8, 3)});
  const JobId first = cluster.submit({.gpus = 1});
  cluster.submit({.gpus = 1});
  cluster.end(first);
  cluster.restart();
  EXPECT_THAT(cluster.attempts(cluster.submit({.gpus = 2})).at(0).gpus, ElementsAre(0, 2));
  JobSpec rare = job_of({});
  rare.groups[0].resources["fpga"] = 1;
  EXPECT_THAT(cluster.why(cluster.submit(rare)),
              StartsWith("a task needs 1 fpga, but no node has any"));
}

TEST(Shares, SiblingsWeightsHoldWhateverTheirDominantResources) {
  Scenario cluster =
      with_queues(R"(queue = [{ path = "a" }, { path = "p.x", weight = 9 }, { path = "p.y" }])",
                  Scenario::node("n", 100, 400));
  const auto jobs =
      submit_together(cluster, {{.count = 200, .millicores = 1000, .gib = 2, .queue = "a"},
                                {.count = 200, .millicores = 1000, .gib = 2, .queue = "p.x"},
                                {.count = 200, .millicores = 1000, .gib = 8, .queue = "p.y"}});
  EXPECT_THAT(running_of(cluster, jobs), ElementsAre(50, 47, 3));
}

TEST(Shares, QueueAtItsLimitOfGpusKeepsItsShareOfCores) {
  Scenario cluster = with_queues(R"(queue = [{ path = "a", max = { gpu = 4 } }, { path = "b" }])",
                                 Scenario::node("n", 100, 1000, 5));
  cluster.submit({.count = 10, .queue = "a", .gpus = 1});
  const auto jobs = submit_together(cluster, {{.count = 200, .millicores = 1000, .queue = "a"},
                                              {.count = 200, .millicores = 1000, .queue = "b"}});
  EXPECT_THAT(running_of(cluster, jobs), ElementsAre(50, 50));
  EXPECT_GE(share_of(cluster, "a").at("cores"), 50 - 1);
}

TEST(Shares, IdleLeafsGuaranteeIsNotItsSiblings) {
  Scenario cluster =
      with_queues(R"(queue = [{ path = "a" }, { path = "p.x", min = "90%" }, { path = "p.y" }])");
  const auto jobs =
      submit_together(cluster, {{.count = 100, .queue = "p.y"}, {.count = 100, .queue = "a"}});
  EXPECT_THAT(running_of(cluster, jobs), ElementsAre(50, 50));
  EXPECT_EQ(share_of(cluster, "a").at("memory"), 50 * 1024);
}

TEST(Priority, JobThatIsBeingServedDoesNotAge) {
  Scenario cluster = with_queues(R"(queue = [{ path = "default", age_step = "1m" }])");
  const JobId sweep = cluster.submit({.count = 99, .gib = 100});
  cluster.advance(1h);
  cluster.end(sweep);
  const JobId urgent = cluster.submit({.priority = 9});
  cluster.end(sweep);
  EXPECT_EQ(cluster.state(urgent), State::kRunning);
}

TEST(Limits, OneUsersMastersLeaveRoomUnderTheirLimit) {
  Scenario cluster =
      with_queues(R"(queue = [{ path = "default", user_max = { memory = "3GiB" } }])");
  JobSpec spec = job_of({});
  spec.groups[0].master = true;
  cluster.submit(spec);
  EXPECT_THAT(cluster.why(cluster.submit(spec)),
              StartsWith("the masters of 'ann' in queue 'default' may hold 1.5 GiB"));
}

}  // namespace heddle::testing
