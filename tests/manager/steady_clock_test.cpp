// The real Manager, on a machine whose wall clock is set.

#include "faults/model_manager.h"
#include "os/log.h"
#include "support/unit/scenario.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

// The parameter is the step, in hours.
class ClockStep : public ::testing::TestWithParam<int>, public NodeLink, public MasterProtocol {
 protected:
  ClockStep() {
    mute_log(true);
    restart();
  }
  ~ClockStep() override { mute_log(false); }

  void restart() {
    manager.reset();
    manager = must(Manager::open(*process, ClusterSpec(), store, *this, this));
  }
  void set_clock() { clocks.wall_error += std::chrono::hours(GetParam()); }
  void submit(std::optional<Duration> limit) {
    manager->submit({}, job_of({.limit = limit}), [](const Result<Admitted>& job) { must(job); });
    manager->flush();
  }
  void expect_stop_in(Duration left) {
    stage.run_for(left - 1s);
    EXPECT_FALSE(is_stopped);
    stage.run_for(2s);
    EXPECT_TRUE(is_stopped);
  }

  [[nodiscard]] NodeReport report() const override { return node; }
  void weigh(const CpuPlan& /*plan*/) override {}
  void start(const Launch& launch) override { node.attempts[launch.attempt]; }
  void stop(AttemptId /*id*/, Urgency /*urgency*/) override { is_stopped = true; }
  void warn(AttemptId /*id*/) override {}
  void dump_threads(AttemptId /*id*/) override {}
  void forget(AttemptId id) override { node.attempts.erase(id); }
  void discard(const Leftovers& /*leftovers*/) override {}
  [[nodiscard]] Usage usage(AttemptId /*id*/) const override { return {}; }
  std::string request_for_master(const Launch& /*launch*/) override { return {}; }

  faults::Stage stage{1};
  faults::Clocks clocks;
  std::shared_ptr<faults::Process> process = std::make_shared<faults::Process>(stage, clocks);
  faults::MemoryStore store;
  NodeReport node{.spec = Scenario::node("n", 4, 4)};
  bool is_stopped = false;
  std::unique_ptr<Manager> manager;
};

INSTANTIATE_TEST_SUITE_P(AheadAndBack, ClockStep, ::testing::Values(5, -5));

TEST_P(ClockStep, ATimeLimitKeepsItsLengthAndDatesFollowTheWallClock) {
  submit(1min);
  stage.run_for(10s);
  set_clock();
  expect_stop_in(50s);
  const JobRecord job = must(manager->get_job({}, JobId{1}));
  EXPECT_EQ(job.status.started, process->now() - 61s);
  EXPECT_EQ(job.job->submitted, job.status.started);
}

TEST_P(ClockStep, SoItDoesIfTheClockIsSetWhileTheManagerIsDown) {
  submit(1min);
  manager.reset();
  stage.run_for(10s);
  set_clock();
  restart();
  restart();
  expect_stop_in(50s);
}

TEST_P(ClockStep, ADrainKeepsItsDeadline) {
  submit(std::nullopt);
  manager->change([](Control& control, Time now) { return control.nodes().drain("n", now + 1min); },
                  [](const Result<>& done) { must(done); });
  stage.run_for(10s);
  set_clock();
  expect_stop_in(50s);
}

TEST_P(ClockStep, ATaskThatEndsJustAfterwardsHasItsTrueRunTime) {
  submit(std::nullopt);
  stage.run_for(10s);
  set_clock();
  manager->on_attempt_ended("n", node.attempts.begin()->first,
                            {.exit_code = 0, .ended = process->now()});
  manager->flush();
  const JobStatus status = must(manager->get_job({}, JobId{1})).status;
  EXPECT_EQ(status.ended, status.started.value_or(Time()) + 10s);
}

}  // namespace heddle::testing
