#include "core/report/job_summary.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

// Four tasks, each with 8 cores, 16 GiB and 10 hours.
JobRecord roomy_job(std::int64_t succeeded) {
  const Job job{.spec = {.groups = {{.count = 4, .millicores = 8000, .memory_mib = 16384}}}};
  const auto sized = std::make_shared<Job>(job);
  sized->cpu = CpuClass::kReserved;
  sized->spec.time_limit = std::chrono::hours(10);
  return {.job = sized,
          .status = {.state = State::kFailed,
                     .attempts = 4,
                     .groups = {{.count = 4, .succeeded = succeeded, .failed = 4 - succeeded}}}};
}

Attempt attempt_that_used(std::int64_t mib, std::int64_t cores, Duration span,
                          EndReason reason = EndReason::kExited) {
  return {
      .state = State::kFailed,
      .reason = reason,
      .outcome = {.cpu_time = span * cores, .peak_memory_bytes = mib * kMiB, .ended = Time(span)}};
}

TEST(Sizing, LessIsSuggestedByTheLargestAttemptIfMostSucceeded) {
  GroupUse use;
  use.add(attempt_that_used(1000, 1, std::chrono::minutes(20)));
  use.add(attempt_that_used(100, 2, std::chrono::minutes(1)));
  EXPECT_EQ(suggest_memory_mib(roomy_job(3), 0, use), 1280);
  EXPECT_EQ(suggest_millicores(roomy_job(3), 0, use), 2000);
  EXPECT_EQ(suggest_time_limit(roomy_job(3), {use}), std::chrono::minutes(40));
  EXPECT_FALSE(suggest_memory_mib(roomy_job(2), 0, use));
  EXPECT_FALSE(suggest_millicores(roomy_job(2), 0, use));
  EXPECT_FALSE(suggest_time_limit(roomy_job(2), {use}));
}

TEST(Sizing, MoreIsSuggestedOnlyAfterATaskWasStopped) {
  GroupUse use;
  use.add(attempt_that_used(16000, 7, std::chrono::hours(9)));
  EXPECT_FALSE(suggest_memory_mib(roomy_job(4), 0, use));
  EXPECT_FALSE(suggest_millicores(roomy_job(4), 0, use));
  EXPECT_FALSE(suggest_time_limit(roomy_job(4), {use}));
  use.add(attempt_that_used(16384, 1, std::chrono::hours(1), EndReason::kOutOfMemory));
  use.add(attempt_that_used(1, 1, std::chrono::hours(10), EndReason::kTimeLimit));
  EXPECT_EQ(suggest_memory_mib(roomy_job(2), 0, use), 32768);
  EXPECT_EQ(suggest_time_limit(roomy_job(2), {use}), std::chrono::hours(20));
}

TEST(FailureCauses, LackOfMemoryIsOneCauseAndCausesAreBounded) {
  const JobRecord record = roomy_job(0);
  FailureCauses failures;
  for (std::int64_t index = 0; index < 300; ++index) {
    Attempt attempt = attempt_that_used(
        index, 1, {}, index % 2 == 0 ? EndReason::kOutOfMemory : EndReason::kExited);
    attempt.index = index;
    attempt.node = std::to_string(index);
    attempt.message = std::to_string(index);
    failures.add(*record.job, attempt);
  }
  const std::vector<FailureCause> causes = failures.commonest_first();
  EXPECT_EQ(failures.count(), 300);
  ASSERT_EQ(causes.size(), FailureCauses::kMostCauses);
  EXPECT_EQ(causes[0].count, 150);
  EXPECT_EQ(causes[0].tasks.size(), FailureCauses::kMostTasksNamed);
  EXPECT_EQ(causes[0].node, "");
  EXPECT_EQ(causes[1].node, "1");
}

}  // namespace
}  // namespace heddle::testing
