// Limits on users, labels, and the number, size and life of jobs.

#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

NodeSpec labelled_node(const std::string& label, std::int64_t gib) {
  NodeSpec node = Scenario::node(label, 100, gib);
  node.labels = {label};
  return node;
}

JobSpec on_label(const std::string& label, const Ask& ask) {
  JobSpec spec = job_of(ask);
  spec.groups[0].labels = {label};
  return spec;
}

JobSpec led_by_master(const Ask& ask) {
  JobSpec spec = job_of(ask);
  spec.master = {.silence_limit = 15min, .start_limit = 10min};
  return spec;
}

ClusterSpec default_queue_with(std::string_view keys) {
  return cluster_of(compose("queue = [{{ path = 'default', {} }}, {{ path = 'b' }}]", keys));
}

std::string verdict_on(Scenario& cluster, const JobSpec& spec, const std::string& user = "ann") {
  const Result<Admitted> admitted =
      cluster.control->admission().submit(cluster.now, {.name = user}, spec);
  cluster.step();
  return refusal(admitted);
}

std::int64_t tasks_on(const Scenario& cluster, const std::string& node) {
  return cluster.view_of(node).used.tasks;
}

// A leaf with a guarantee of 100 GiB in which each user has so many GiB, and waits for more. All
// but the first wait for a node that is full.
std::string limit_of_first_user(const std::vector<std::int64_t>& gib, int percent, int factor) {
  Scenario cluster({Scenario::node("n", 100, 300), labelled_node("full", 1)},
                   default_queue_with("weight = 1"));
  cluster.submit(on_label("full", {.queue = "b"}));
  for (std::size_t user = 0; user < gib.size(); ++user) {
    if (gib[user] > 0) cluster.submit_as(compose("u{}", user), job_of({.gib = gib[user]}));
    if (user > 0) cluster.submit_as(compose("u{}", user), on_label("full", {}));
  }
  must(cluster.reload(default_queue_with(compose(
      "min.memory = '100GiB', min_user_share = '{}%', user_limit_factor = {}", percent, factor))));
  const std::string why = cluster.why(cluster.submit_as("u0", job_of({.count = 200})));
  const std::size_t from = why.find("may use ") + 8;
  return why.substr(from, why.find(" and uses") - from);
}

}  // namespace

TEST(UserLimits, TheCapacitySchedulersTable) {
  EXPECT_EQ(limit_of_first_user({46, 44}, 25, 1), "46 GiB of memory (min_user_share)");
  EXPECT_EQ(limit_of_first_user({25, 10, 5, 5, 5}, 25, 1), "25 GiB of memory (min_user_share)");
  EXPECT_EQ(limit_of_first_user({76, 74}, 25, 1), "76 GiB of memory (min_user_share)");
  EXPECT_EQ(limit_of_first_user({100, 0}, 100, 1), "100 GiB of memory (user_limit_factor)");
  // For a lone user YARN reports 61 and 151, which rise with use until they are these.
  EXPECT_EQ(limit_of_first_user({60}, 25, 1), "100 GiB of memory (user_limit_factor)");
  EXPECT_EQ(limit_of_first_user({150}, 100, 2), "200 GiB of memory (user_limit_factor)");
}

TEST(UserLimits, WithoutAGuaranteeTheFactorIsOfTheWeightsPart) {
  Scenario cluster({Scenario::node("n", 100, 100)}, cluster_of(R"(queue = [
    { path = "root", user_limit_factor = 0.5, user_weights = { bo = 1.5 }, on_demand = true },
    { path = "default", weight = 2 }, { path = "b", weight = 2, user_limit_factor = "none" }])"));
  const JobId passing = cluster.submit({.queue = "made"});
  const JobId anns = cluster.submit({.count = 100});
  EXPECT_EQ(cluster.running(anns).size(), 20);
  EXPECT_EQ(cluster.control->view().headroom(anns).memory_mib, 0);
  EXPECT_EQ(cluster.control->view().share_of(anns)->share.at("memory"), 20 * 1024);
  EXPECT_EQ(cluster.running(cluster.submit_as("bo", job_of({.count = 30}))).size(), 30);
  cluster.end(passing);
  EXPECT_EQ(cluster.running(anns).size(), 25);
  const JobId free = cluster.submit({.count = 40, .queue = "b"});
  EXPECT_EQ(cluster.running(free).size(), 40);
  EXPECT_THAT(refusal(cluster.change(free, {.queue = "default"})),
              HasSubstr("(user_limit_factor)"));
}

TEST(UserLimits, TheFactorLetsInAFirstTaskGangOrWorker) {
  Scenario cluster({Scenario::node("n", 100, 100)},
                   default_queue_with("min.memory = '2GiB', user_limit_factor = 1"));
  EXPECT_EQ(cluster.running(cluster.submit({.count = 2, .gib = 5})).size(), 1);
  JobSpec gang = job_of({.count = 3, .gib = 2});
  gang.gang = true;
  EXPECT_EQ(cluster.running(cluster.submit_as("bo", gang)).size(), 3);
  const JobId led = cluster.submit_as("cy", led_by_master({.gib = 3}));
  must(cluster.control->masters().ask(led, {{.count = 2, .memory_mib = 3072, .ask = "a"}}));
  cluster.step();
  EXPECT_EQ(cluster.status(led).total().running, 2);
}

TEST(UserLimits, WaitingUsersOfAFifoLeafShareItByWeight) {
  Scenario cluster(
      {Scenario::node("n", 100, 60)},
      default_queue_with("policy = 'fifo', min_user_share = 0.1, user_weights.cy = 2"));
  const JobId blocker = cluster.submit({.gib = 60, .queue = "b"});
  std::vector<JobId> jobs;
  jobs.reserve(3);
  for (const char* const user : {"ann", "bo", "cy"}) {
    jobs.push_back(cluster.submit_as(user, job_of({.count = 100})));
  }
  cluster.end(blocker);
  EXPECT_EQ(cluster.running(jobs[0]).size(), 15);
  EXPECT_EQ(cluster.running(jobs[1]).size(), 15);
  EXPECT_EQ(cluster.running(jobs[2]).size(), 30);
}

TEST(UserLimits, NobodyIsHeldBackForAJobThatALimitBlocks) {
  Scenario cluster({Scenario::node("n", 100, 60)},
                   default_queue_with("min_user_share = 0.1, user_max_running_jobs = 1, "
                                      "running_jobs_by_user = { ann = 2, bo = 0 }"));
  EXPECT_THAT(cluster.why(cluster.submit_as("bo", job_of({}))),
              HasSubstr("(running_jobs_by_user)"));
  cluster.submit_as("cy", job_of({}));
  EXPECT_THAT(cluster.why(cluster.submit_as("cy", job_of({}))),
              HasSubstr("(user_max_running_jobs)"));
  cluster.submit({});
  EXPECT_EQ(cluster.running(cluster.submit({.count = 50})).size(), 50);
  EXPECT_THAT(cluster.why(cluster.submit({})), HasSubstr("may run 2 jobs at once"));
}

TEST(UserLimits, AUserAtTheFactorPreemptsOnlyTheirOwnTasks) {
  Scenario cluster(
      {Scenario::node("n", 100, 100)},
      default_queue_with("min.memory = '4GiB', user_limit_factor = 1, preempt_after = '0s'"));
  const JobId others = cluster.submit_as("bo", job_of({.count = 4}));
  const JobId own = cluster.submit({.count = 4});
  cluster.submit({.gib = 2, .priority = 5});
  std::map<JobId, int> warned{{others, 0}};
  for (const auto& [id, task] : cluster.on_nodes) warned[id.job] += task.warnings;
  EXPECT_THAT(warned, ElementsAre(Pair(others, 0), Pair(own, 2)));
}

// A victim waits again, and would be owed the very room that it gave up.
TEST(UserLimits, PriorityTakesNoMoreThanItsUsersShare) {
  Scenario cluster({Scenario::node("n", 100, 10)},
                   default_queue_with("min_user_share = 0.1, preempt_after = '0s'"));
  const JobId low = cluster.submit_as("bo", job_of({.count = 8}));
  const JobId high = cluster.submit({.count = 10, .priority = 5});
  for (int turn = 0; turn < 5; ++turn) {
    cluster.advance(15s);
    for (const AttemptId id : cluster.running(low)) {
      if (cluster.on_nodes.at(id).stop) cluster.end(id, {.interrupted = true});
    }
  }
  EXPECT_EQ(cluster.running(high).size(), 5);
  EXPECT_EQ(cluster.status(low).losses.preemptions, 3);
}

TEST(UserLimits, AGuaranteeIsTakenBackThoughAnotherUsersTaskIsCheaper) {
  Scenario cluster(
      {Scenario::node("n", 100, 10)},
      default_queue_with("min.memory = '8GiB', min_user_share = 0.1, preempt_after = '0s'"));
  const JobId borrower = cluster.submit({.count = 5, .queue = "b"});
  cluster.advance(1min);
  const JobId young = cluster.submit_as("bo", job_of({}));
  cluster.submit({.count = 7, .priority = 5});
  std::map<JobId, int> warned;
  for (const auto& [id, task] : cluster.on_nodes) warned[id.job] += task.warnings;
  EXPECT_EQ(warned[borrower], 3);
  EXPECT_EQ(warned[young], 0);
}

TEST(UserLimits, IdleTasksGiveWayWhateverTheUsersShare) {
  Scenario cluster({Scenario::node("n", 100, 10)}, default_queue_with("min_user_share = 0.1"));
  JobSpec idle = job_of({.count = 2});
  idle.cpu = CpuClass::kIdle;
  const JobId filler = cluster.submit_as("bo", idle);
  const JobId job = cluster.submit({.count = 10});
  cluster.advance(15s);
  for (const AttemptId id : cluster.running(filler)) cluster.end(id, {.interrupted = true});
  EXPECT_EQ(cluster.status(filler).losses.preemptions, 2);
  EXPECT_EQ(cluster.running(job).size(), 10);
}

TEST(UserLimits, AMasterIsNotKeptFromItsOwnWorkers) {
  Scenario cluster({Scenario::node("n", 100, 100)},
                   default_queue_with("min.memory = '2GiB', user_limit_factor = 1"));
  JobSpec spec = led_by_master({});
  spec.retries = 1;
  spec.master->keeps_workers = true;
  const JobId led = cluster.submit(spec);
  must(cluster.control->masters().ask(led, {{.memory_mib = 3072, .ask = "a"}}));
  cluster.step();
  must(cluster.control->masters().launch({.job = led, .serial = 2}, "work"));
  cluster.step();
  cluster.end({.job = led, .serial = 1}, {.exit_code = 1});
  cluster.advance(1s);
  EXPECT_EQ(cluster.running(led).size(), 2) << cluster.why(led);
}

TEST(UserLimits, AMoveIsNoWayRoundTheFactor) {
  Scenario cluster({Scenario::node("n", 100, 100)}, cluster_of(R"(queue = [{ path = "default" },
    { path = "u", on_demand = true, user_limit_factor = 1, template.min.memory = "2GiB" },
    { path = "u.declared", min.memory = "2GiB" }])"));
  const JobId many = cluster.submit({.count = 5});
  for (const char* const queue : {"u.declared", "u.made"}) {
    EXPECT_THAT(refusal(cluster.change(many, {.queue = queue})), HasSubstr("(user_limit_factor)"));
  }
  must(cluster.change(cluster.submit({.gib = 5}), {.queue = "u.other"}));
}

TEST(JobLimits, TheExcessOverMaxJobsIsRefusedEvenWithinOneRound) {
  Scenario cluster({Scenario::node("n", 4, 1)},
                   cluster_of(R"(queue = [{ path = "p", max_jobs = 3, user_max_jobs = 2 },
      { path = "p.a" }, { path = "p.b" }, { path = "default" }])"));
  const JobId first = cluster.submit({.queue = "p.a"});
  must(cluster.control->admission().submit(cluster.now, {.name = "ann"}, job_of({.queue = "p.b"})));
  EXPECT_THAT(
      verdict_on(cluster, job_of({.queue = "p.a"})),
      HasSubstr("user 'ann' in queue 'p' may have 2 unfinished jobs (user_max_jobs) and has 2"));
  EXPECT_EQ(verdict_on(cluster, job_of({.queue = "p.a"}), "bo"), "accepted");
  cluster.restart();
  EXPECT_THAT(verdict_on(cluster, job_of({.queue = "p.a"}), "bo"),
              HasSubstr("(max_jobs) and has 3"));
  const JobId outside = cluster.submit({});
  EXPECT_THAT(refusal(cluster.change(outside, {.queue = "p.a"})), HasSubstr("(max_jobs)"));
  must(cluster.change(first, {.queue = "p.b"}));
  cluster.end(first);
  must(cluster.change(outside, {.queue = "p.a"}));
}

TEST(JobLimits, MaxTaskHoldsAtSubmissionInAMoveAndForAMaster) {
  Scenario cluster({Scenario::node("n", 16, 64, 2)}, cluster_of(R"(queue = [
    { path = "p", max_task = { memory = "8GiB", cores = 4, gpu = 1 } }, { path = "p.a", max_task.cores = 2 }, { path = "default" }])"));
  EXPECT_EQ(verdict_on(cluster, job_of({.millicores = 2000, .gib = 8, .queue = "p.a", .gpus = 1})),
            "accepted");
  EXPECT_THAT(verdict_on(cluster, job_of({.gib = 9, .queue = "p.a"})),
              HasSubstr("needs 9 GiB of memory, but the max_task of queue 'p.a' is 8 GiB"));
  EXPECT_THAT(verdict_on(cluster, job_of({.millicores = 3000, .queue = "p.a"})),
              HasSubstr("is 2 cores"));
  EXPECT_THAT(verdict_on(cluster, job_of({.queue = "p.a", .gpus = 2})), HasSubstr("is 1 gpu"));
  EXPECT_THAT(refusal(cluster.change(cluster.submit({.gib = 9}), {.queue = "p.a"})),
              HasSubstr("max_task"));
  const JobId led = cluster.submit(led_by_master({.queue = "p.a"}));
  EXPECT_THAT(refusal(cluster.control->masters().ask(led, {{.millicores = 3000, .ask = "a"}})),
              HasSubstr("max_task"));
}

TEST(JobLimits, AJobIsCancelledAtTheEndOfItsLifetime) {
  Scenario cluster({Scenario::node("n", 4, 8)},
                   default_queue_with("default_lifetime = '1m', max_lifetime = '1h'"));
  const JobId plain = cluster.submit({});
  const JobId extended = cluster.submit({});
  const JobId moved = cluster.submit({.queue = "b"});
  must(cluster.control->admission().set_expiry(extended, cluster.now + 5h));
  must(cluster.change(moved, {.queue = "default"}));
  cluster.restart();
  EXPECT_EQ(cluster.wake_at, cluster.now + 1min);
  cluster.advance(1min);
  EXPECT_TRUE(cluster.status(plain).cancelling);
  EXPECT_FALSE(cluster.status(extended).cancelling || cluster.status(moved).cancelling);
  cluster.advance(59min);
  EXPECT_TRUE(cluster.status(extended).cancelling && cluster.status(moved).cancelling);
}

TEST(JobLimits, AMoveThatShortensALifetimeSaysSo) {
  Scenario cluster({Scenario::node("n", 4, 8)}, default_queue_with("max_lifetime = '1h'"));
  const JobId job = cluster.submit({.queue = "b"});
  EXPECT_THAT(must(cluster.change(job, {.queue = "default"})),
              ElementsAre(HasSubstr("cancelled 1h after its submission")));
  EXPECT_THAT(must(cluster.change(job, {.queue = "b"})), IsEmpty());
  EXPECT_THAT(must(cluster.change(job, {.queue = "default"})), IsEmpty());
}

TEST(LabelLimits, AQueueSaysWhichLabelsItsJobsMayAndDoAskFor) {
  Scenario cluster(
      {Scenario::node("n", 100, 100), labelled_node("ssd", 4), labelled_node("big", 4)},
      default_queue_with("allowed_labels = ['ssd'], default_labels = ['ssd']"));
  EXPECT_THAT(verdict_on(cluster, on_label("big", {})),
              HasSubstr("'big', which is not among the allowed_labels"));
  const JobId led = cluster.submit(led_by_master({}));
  EXPECT_THAT(refusal(cluster.control->masters().ask(led, {{.labels = {"big"}, .ask = "a"}})),
              HasSubstr("allowed_labels"));
  must(cluster.control->masters().ask(led, {{.count = 9, .ask = "b"}}));
  cluster.step();
  EXPECT_EQ(tasks_on(cluster, "ssd"), 4);
  EXPECT_EQ(cluster.status(led).total().running, 4);
}

TEST(LabelLimits, APercentageIsOfTheParentsLimitAndCountsTasksThatDidNotAsk) {
  Scenario cluster({Scenario::node("n", 100, 2), labelled_node("ssd", 40)}, cluster_of(R"(queue = [
    { path = "p", label_max.ssd = "50%" }, { path = "p.a", label_max.ssd = "25%" }, { path = "p.b" }])"));
  const JobId asks = cluster.submit(on_label("ssd", {.count = 40, .queue = "p.a"}));
  EXPECT_THAT(cluster.why(asks),
              StartsWith("queue 'p.a' may use 5 GiB of memory on nodes with the label 'ssd' "
                         "(label_max) and uses 5 GiB, and it needs 1 GiB more"));
  EXPECT_EQ(cluster.control->view().share_of(asks)->share.at("memory"), 5 * 1024);
  const JobId any = cluster.submit({.count = 40, .queue = "p.b"});
  EXPECT_EQ(cluster.running(any).size(), 17);
  EXPECT_THAT(cluster.why(any),
              HasSubstr("1 node is under a limit (queue 'p' may use 20 GiB of memory on nodes with "
                        "the label 'ssd' (label_max) and uses 20 GiB)"));
  EXPECT_THAT(verdict_on(cluster, on_label("ssd", {.gib = 6, .queue = "p.a"})),
              HasSubstr("the label_max of queue 'p.a' is 5 GiB"));
  EXPECT_THAT(refusal(cluster.change(any, {.queue = "p.a"})), HasSubstr("(label_max)"));

  cluster.join(Scenario::node("ssd", 100, 40));  // It has lost its label.
  EXPECT_EQ(tasks_on(cluster, "ssd"), 40);
}

TEST(LabelLimits, AGangCountsWhole) {
  Scenario cluster({labelled_node("ssd", 40)}, default_queue_with("label_max.ssd.memory = '4GiB'"));
  cluster.submit({.gib = 2});
  JobSpec spec = job_of({.count = 3});
  spec.gang = true;
  const JobId gang = cluster.submit(spec);
  EXPECT_THAT(cluster.why(gang), HasSubstr("2 of its gang's 3 tasks fit now"));
  EXPECT_THAT(cluster.why(gang), HasSubstr("(label_max)"));
  EXPECT_EQ(cluster.running(cluster.submit({.gib = 38, .queue = "b"})).size(), 1)
      << "it has no hold";
}

TEST(LabelLimits, BackfillLeavesAHoldItsPartOfTheLimit) {
  NodeSpec small = labelled_node("ssd", 3);
  small.name = "small";
  Scenario cluster({labelled_node("ssd", 8), small},
                   default_queue_with("policy = 'fifo', label_max.ssd.memory = '8GiB'"));
  const JobId blocker = cluster.submit({.gib = 8, .queue = "b", .limit = 10min});
  const JobId wide = cluster.submit({.gib = 8});
  EXPECT_THAT(cluster.why(cluster.submit({.limit = 20min})), HasSubstr("held for another job"));
  const JobId quick = cluster.submit({.limit = 5min});
  cluster.end(quick);
  cluster.end(blocker);
  EXPECT_EQ(cluster.state(wide), State::kRunning);
}

TEST(LabelLimits, AHigherPriorityTakesItsQueuesPartOfTheLabel) {
  for (const bool asks : {false, true}) {
    Scenario cluster({labelled_node("ssd", 40)},
                     default_queue_with("label_max.ssd = '10%', preempt_after = '0s'"));
    const JobId low = cluster.submit({.count = 4});
    const Ask urgent{.gib = 2, .priority = 5};
    const JobId high = cluster.submit(asks ? on_label("ssd", urgent) : job_of(urgent));
    cluster.advance(15s);
    for (const AttemptId id : cluster.running(low)) {
      if (cluster.on_nodes.at(id).stop) cluster.end(id, {.interrupted = true});
    }
    EXPECT_EQ(cluster.running(high).size(), 1);
    EXPECT_EQ(cluster.running(low).size(), 2);
  }
}

}  // namespace heddle::testing
