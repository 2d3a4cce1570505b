// Workers that change their size, and masters that run outside the cluster or only once.

#include <random>

#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

JobSpec application_in(const std::string& queue) {
  JobSpec spec = job_of({.millicores = 1000, .queue = queue});
  spec.retries = 1;
  spec.master = {.external_id = "app", .silence_limit = 15min, .start_limit = 10min};
  return spec;
}

JobSpec unmanaged_application() {
  JobSpec spec = application_in("default");
  spec.master->is_unmanaged = true;
  spec.groups[0].count = 0;
  return spec;
}

AttemptId launch_worker(Scenario& cluster, JobId job) {
  must(cluster.control->masters().ask(job, {{.millicores = 1000, .memory_mib = 1024, .ask = "a"}}));
  cluster.step();
  const AttemptId id{.job = job, .serial = cluster.status(job).attempts};
  must(cluster.control->masters().launch(id, "work"));
  cluster.step();
  return id;
}

}  // namespace

// A master and a worker of 1 GiB each, on a node of 4 cores and 8 GiB.
class Resizing : public ::testing::Test {
 protected:
  void resize(std::int64_t gib, std::int64_t millicores = 1000) {
    must(cluster.control->resizes().ask(worker, millicores, gib * 1024));
    heartbeat();
    heartbeat();
  }

  void heartbeat() {
    cluster.control->resizes().carry_out(cluster.now, job);
    cluster.step();
  }

  [[nodiscard]] std::int64_t gib_in_use() const {
    return cluster.view_of("n").used.memory_mib / 1024;
  }
  [[nodiscard]] std::int32_t version() const {
    return cluster.control->view().find_running(worker)->size_version();
  }

  Scenario cluster{{Scenario::node("n", 4, 8)}, cluster_of(R"(
    [[queue]]
    path = "default"
    [[queue]]
    path = "small"
    max = { memory = "4GiB" }
    [[queue]]
    path = "prod"
    min = { memory = "8GiB" }
    preempt_after = "1s")")};
  JobId job = cluster.submit(application_in("default"));
  AttemptId worker = launch_worker(cluster, job);
};

TEST_F(Resizing, AWorkerHoldsItsNewSizeThroughARestartAndGivesAllOfItBack) {
  cluster.advance(10s);
  resize(4, 2000);
  EXPECT_EQ(gib_in_use(), 1 + 4);
  EXPECT_EQ(version(), 1);
  cluster.restart();
  EXPECT_EQ(gib_in_use(), 1 + 4);

  cluster.advance(10s);
  resize(2);
  EXPECT_EQ(gib_in_use(), 1 + 2);
  cluster.advance(10s);
  cluster.end(worker, {.signal = 9, .out_of_memory = true});
  EXPECT_EQ(gib_in_use(), 1);
  EXPECT_THAT(cluster.attempts(job).at(1).message.str(), HasSubstr("its limit is 2 GiB"));
  EXPECT_EQ(cluster.status(job).master->held->mib_s, (1 + 4 + 2) * 1024 * 10);
}

TEST_F(Resizing, GrowthWaitsForRoomOnTheWorkersOwnNode) {
  const JobId other = cluster.submit(Ask{.gib = 5});
  cluster.join(Scenario::node("empty", 4, 8));
  resize(4);
  EXPECT_EQ(version(), 0);
  EXPECT_THAT(cluster.why(job), HasSubstr("not the node of the worker that is to grow"));
  cluster.restart();
  cluster.end(other);
  heartbeat();
  EXPECT_EQ(gib_in_use(), 1 + 4);
  EXPECT_EQ(cluster.view_of("empty").used.tasks, 0);
}

TEST(ResizingMany, OnlySoManyWorkersMayWaitToGrow) {
  Scenario cluster({Scenario::node("n", 66, 66)}, cluster_of("[[queue]]\npath = 'default'"));
  const JobId job = cluster.submit(application_in("default"));
  std::vector<AttemptId> workers(65);
  for (AttemptId& worker : workers) worker = launch_worker(cluster, job);
  Resizes& resizes = cluster.control->resizes();
  for (std::size_t i = 0; i < 64; ++i) must(resizes.ask(workers[i], 1000, 2048));
  EXPECT_THAT(refusal(resizes.ask(workers[64], 1000, 2048)), HasSubstr("64 of the job's workers"));
  EXPECT_TRUE(resizes.ask(workers[0], 1000, 3072)) << "it is among the 64";
  EXPECT_TRUE(resizes.ask(workers[64], 1000, 512)) << "it shrinks";
}

TEST_F(Resizing, GrowthKeepsToTheQueuesLimit) {
  must(cluster.change(job, {.queue = "small"}));
  const JobId other = cluster.submit(Ask{.queue = "small"});
  EXPECT_THAT(refusal(cluster.control->resizes().ask(worker, 1000, 5120)),
              HasSubstr("could never start"));
  resize(3);
  EXPECT_EQ(version(), 0);
  cluster.end(other);
  heartbeat();
  EXPECT_EQ(version(), 1);
  EXPECT_EQ(cluster.state(cluster.submit(Ask{.queue = "small"})), State::kPending);
  resize(2);
  EXPECT_EQ(gib_in_use(), 4) << "what it gave back went to the job that waited";
}

TEST_F(Resizing, AGrownWorkerIsPreemptedForAGuarantee) {
  resize(7);
  const JobId taker = cluster.submit(Ask{.gib = 6, .queue = "prod"});
  for (int minute = 0; minute < 5; ++minute) cluster.advance(1min);
  ASSERT_TRUE(cluster.on_nodes.at(worker).stop);
  cluster.end(worker, {.signal = 9, .interrupted = true});
  EXPECT_EQ(cluster.state(taker), State::kRunning);
}

TEST_F(Resizing, ARequestEndsWithItsWorkerOrWithTheNextRequest) {
  cluster.submit(Ask{.gib = 5});
  resize(6);
  resize(2);
  EXPECT_EQ(gib_in_use(), 8);
  EXPECT_EQ(cluster.status(job).waiting_tasks(), 0);
  resize(6);
  EXPECT_EQ(cluster.status(job).waiting_tasks(), 1);
  cluster.end(worker, {.exit_code = 0});
  heartbeat();
  EXPECT_EQ(cluster.status(job).waiting_tasks(), 0);
  EXPECT_EQ(gib_in_use(), 6);
}

TEST_F(Resizing, ToAndFroAddsNoGroups) {
  for (int turn = 0; turn < 5; ++turn) {
    resize(2);
    resize(1);
  }
  EXPECT_EQ(version(), 10);
  EXPECT_EQ(cluster.status(job).groups.size(), 5);
}

TEST_F(Resizing, WhatCouldNeverBeIsRefused) {
  Resizes& resizes = cluster.control->resizes();
  EXPECT_THAT(refusal(resizes.ask(worker, 1000, 9000)), HasSubstr("its node has only"));
  EXPECT_THAT(refusal(resizes.ask({.job = job, .serial = 1}, 1000, 2048)), HasSubstr("a worker"));
  EXPECT_THAT(refusal(resizes.ask({.job = job, .serial = 9}, 1000, 2048)), HasSubstr("has ended"));
}

namespace {

void change_something(Scenario& cluster, JobId job, std::mt19937& random) {
  const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random()) % end; };
  const auto held = cluster.control->view().running_attempts(job);
  const AttemptId some = held.empty() ? AttemptId{} : held[random() % held.size()].second;
  const bool runs = cluster.on_nodes.contains(some);
  switch (below(10)) {
    case 0: cluster.submit(Ask{.gib = 1 + below(5), .queue = "prod", .limit = 20s}); break;
    case 1: must(cluster.control->masters().ask(job, {{.millicores = 1000, .ask = "a"}})); break;
    case 2: cluster.restart(); break;
    case 3: cluster.control->masters().release(some); break;
    default:
      if (runs) {
        std::ignore =
            cluster.control->resizes().ask(some, 1000 * (1 + below(3)), 1024 * (1 + below(6)));
      }
  }
}

}  // namespace

// Each step audits the ledger.
TEST(ResizingAtRandom, OverfillsNoNodeAmidPreemptionsAndRestarts) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Scenario cluster({Scenario::node("a", 4, 8), Scenario::node("b", 4, 8)}, cluster_of(R"(queue = [
        { path = "default", preempt_after = "0s", max_grace = "2s" },
        { path = "prod", preempt_after = "0s", max_grace = "2s", min = { memory = "6GiB" } }])"));
    JobSpec spec = unmanaged_application();
    spec.cpu = seed % 2 == 0 ? CpuClass::kReserved : CpuClass::kShared;
    const JobId job = cluster.submit(spec);
    for (int turn = 0; turn < 150; ++turn) {
      change_something(cluster, job, random);
      for (const auto& [node, id] : cluster.control->view().running_attempts(job)) {
        if (cluster.control->view().find_running(id)->group != 1) continue;
        std::ignore = cluster.control->masters().launch(id, "work");
      }
      cluster.control->resizes().carry_out(cluster.now, job);
      cluster.advance(1s);
      for (const auto& [id, task] : std::map(cluster.on_nodes)) {
        if (task.stop && !task.outcome) cluster.end(id, {.signal = 9, .interrupted = true});
      }
      for (const NodeView& node : cluster.control->view().nodes()) {
        ASSERT_TRUE(node.used.fits_in(node.spec.capacity));
      }
    }
  }
}

TEST(UnmanagedMaster, HoldsNoRoomAndItsWordEndsTheJob) {
  Scenario cluster;
  const JobId job = cluster.submit(unmanaged_application());
  EXPECT_EQ(cluster.control->view().live_master(job), 1);
  cluster.end(launch_worker(cluster, job), {.exit_code = 0});
  cluster.restart();
  EXPECT_EQ(cluster.state(job), State::kRunning);
  EXPECT_EQ(cluster.view_of("n").used.tasks, 0);

  const AttemptId worker = launch_worker(cluster, job);
  cluster.control->masters().finish(cluster.now, job, {.succeeded = true});
  cluster.step();
  EXPECT_TRUE(cluster.on_nodes.at(worker).stop);
  cluster.end(worker, {.signal = 15, .interrupted = true});
  EXPECT_EQ(cluster.state(job), State::kSucceeded);
}

TEST(UnmanagedMaster, ThatFallsSilentFailsItsJobEvenAfterARestart) {
  Scenario cluster;
  const JobId job = cluster.submit(unmanaged_application());
  cluster.advance(14min);
  cluster.control->masters().hear_from(cluster.now, job);
  cluster.advance(14min);
  cluster.restart();
  cluster.advance(14min);
  EXPECT_EQ(cluster.state(job), State::kPending);
  cluster.advance(1min);
  EXPECT_EQ(cluster.state(job), State::kFailed);
  EXPECT_THAT(cluster.status(job).first_failure->message, HasSubstr("silent for 15m"));
}

TEST(UnmanagedMaster, CanBeCancelled) {
  Scenario cluster;
  const JobId job = cluster.submit(unmanaged_application());
  cluster.cancel(job);
  EXPECT_EQ(cluster.state(job), State::kCancelled);
}

TEST(InterruptedMaster, GetsNoGraceInWhichToDeleteWhatTheNextAttemptNeeds) {
  Scenario cluster;
  const JobId job = cluster.submit(application_in("default"));
  const AttemptId worker = launch_worker(cluster, job);
  must(cluster.control->nodes().drain("n", cluster.now));
  cluster.step();
  EXPECT_EQ(cluster.on_nodes.at({.job = job, .serial = 1}).stop, Urgency::kAtOnce);
  EXPECT_EQ(cluster.on_nodes.at(worker).stop, Urgency::kWithGrace);
  cluster.end(job, {.signal = 9, .interrupted = true});
  EXPECT_EQ(cluster.attempts(job).at(0).state, State::kPending);
}

TEST(InterruptedMaster, WithOneAttemptIsNotStartedAgain) {
  Scenario cluster;
  JobSpec spec = application_in("default");
  spec.master->runs_once = true;
  const JobId job = cluster.submit(spec);
  cluster.restart();
  cluster.end(job, {.signal = 15, .interrupted = true});
  EXPECT_EQ(cluster.state(job), State::kFailed);
  EXPECT_THAT(cluster.status(job).first_failure->message, HasSubstr("never started again"));
}

}  // namespace heddle::testing
