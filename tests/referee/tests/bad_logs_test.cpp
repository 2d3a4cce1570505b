// Each property is shown a log that breaks it, and one that differs only in not doing so.

#include <gmock/gmock.h>

#include "referee/generator/clusters.h"
#include "referee/properties/progress.h"
#include "referee/properties/reasons.h"
#include "referee/referee.h"

namespace heddle::referee {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Kind = Entry::Kind;

// One node of 8 GiB, and the queues 1 and 2. Times are in seconds.
class BadLog : public testing::Test {
 protected:
  BadLog() {
    model.family = Family::kStreams;  // With no watched job, nothing has to end.
    model.nodes = {{.capacity = {8000, 8192, 1}}};
    add_queue(model, kRoot);
    add_queue(model, kRoot);
    end_at(1000);
  }

  void end_at(Millis seconds) { log.end = model.until = seconds * kSecond; }

  std::size_t submit(std::size_t queue, std::int64_t gib, std::int64_t count = 1) {
    model.jobs.push_back(
        {.queue = queue,
         .groups = {{.count = count, .need = {0, gib * 1024, 0}, .duration = kMinute}}});
    log.entries.push_back({.job = model.jobs.size() - 1});
    return model.jobs.size() - 1;
  }

  Entry& tell(Millis at, Kind kind, std::size_t job, std::int64_t index = 0) {
    return log.entries.emplace_back(
        Entry{.at = at * kSecond, .kind = kind, .job = job, .index = index});
  }

  void preempt(Millis notice_at, Millis at, std::size_t victim, std::size_t taker) {
    Entry& notice = tell(notice_at, Kind::kNotice, victim);
    notice.taker = taker;
    notice.kill_at = (notice_at + 15) * kSecond;
    tell(at, Kind::kPreempt, victim);
  }

  // Job 1 runs one task after another, past job 0's bound.
  void starve_a_watched_job() {
    model.jobs[submit(1, 8)].role = Role::kWatched;
    const std::size_t stream = submit(2, 8, 1000);
    end_at((progress_bound(model, 0) / kSecond) + 60);
    for (Millis minute = 0; minute * kMinute <= log.end; ++minute) {
      if (minute > 0) tell(minute * 60, Kind::kFinish, stream, minute - 1);
      tell(minute * 60, Kind::kStart, stream, minute);
    }
  }

  [[nodiscard]] std::vector<std::string> faults_of(std::string_view property) const {
    std::vector<std::string> found;
    for (const Fault& fault : judge(model, log).faults) {
      if (fault.property == property) found.push_back(fault.what);
    }
    return found;
  }

  Model model;
  Log log;
};

TEST_F(BadLog, ANodeOrALimitIsExceeded) {
  const std::size_t job = submit(1, 3, 3);
  tell(0, Kind::kStart, job, 0);
  tell(0, Kind::kStart, job, 1);
  EXPECT_THAT(judge(model, log).faults, IsEmpty());
  model.queues[1].user_max.percent = 50;
  EXPECT_THAT(faults_of(kSafety), ElementsAre(HasSubstr("user_max")));
  model.queues[1].user_max = {};
  tell(0, Kind::kStart, job, 2);
  EXPECT_THAT(faults_of(kSafety), ElementsAre(HasSubstr("capacity")));
}

TEST_F(BadLog, ARuleIsBroken) {
  tell(0, Kind::kStart, submit(1, 1));
  tell(0, Kind::kStart, submit(2, 1));
  model.jobs[0].groups[0].avoid = 1;
  EXPECT_THAT(faults_of(kSafety), IsEmpty());
  model.jobs[1].groups[0].tags = 1;
  EXPECT_THAT(faults_of(kSafety), ElementsAre(HasSubstr("avoid")));
}

TEST_F(BadLog, APartOfAGangStarts) {
  model.jobs[submit(1, 1, 2)].is_gang = true;
  tell(0, Kind::kStart, 0, 0);
  EXPECT_THAT(faults_of(kSafety), ElementsAre(HasSubstr("gang")));
  tell(0, Kind::kStart, 0, 1);
  EXPECT_THAT(faults_of(kSafety), IsEmpty());
}

TEST_F(BadLog, AKillComesBeforeItsGrace) {
  tell(0, Kind::kStart, submit(1, 8));
  preempt(10, 24, 0, 0);
  EXPECT_THAT(faults_of(kSafety), ElementsAre(HasSubstr("grace")));
  log.entries.back().at += kSecond;
  EXPECT_THAT(faults_of(kSafety), IsEmpty());
}

TEST_F(BadLog, PreemptionGoesOnUnderStandingDemand) {
  model.family = Family::kStanding;
  submit(1, 8);
  submit(2, 8);
  tell(0, Kind::kStart, 0);
  preempt(10, 25, 0, 1);
  tell(25, Kind::kStart, 1);
  EXPECT_THAT(judge(model, log).faults, IsEmpty());
  preempt(900, 915, 1, 0);
  EXPECT_THAT(faults_of(kRest), ElementsAre(HasSubstr("j1 is preempted")));
}

TEST_F(BadLog, ARunnableJobNeverEnds) {
  model.family = Family::kFinite;
  submit(1, 9);
  EXPECT_THAT(faults_of(kRest), IsEmpty());
  submit(1, 8);
  EXPECT_THAT(faults_of(kRest), ElementsAre(HasSubstr("j1 is runnable")));
}

TEST_F(BadLog, AKillIsWasted) {
  submit(1, 8);
  submit(2, 8);
  submit(2, 8);
  tell(0, Kind::kStart, 0);
  preempt(10, 25, 0, 1);
  tell(25, Kind::kStart, 2);
  EXPECT_THAT(faults_of(kNoWastedKill), ElementsAre(HasSubstr("for j1")));
  log.entries[2].priority = 1;
  EXPECT_THAT(faults_of(kNoWastedKill), IsEmpty());
  log.entries[2].priority = 0;
  tell(25, Kind::kCancelled, 1);
  EXPECT_THAT(faults_of(kNoWastedKill), IsEmpty());
}

TEST_F(BadLog, AJobIsStarved) {
  starve_a_watched_job();
  EXPECT_THAT(faults_of(kProgress), ElementsAre(HasSubstr("j0 is runnable, and has not started")));
}

TEST_F(BadLog, OnlyAnotherQueuesGuaranteeExcusesStarving) {
  starve_a_watched_job();
  model.queues[1].min.percent = 25;
  EXPECT_THAT(faults_of(kProgress), Contains(HasSubstr("j0")));
  model.queues[2].min.percent = 25;
  EXPECT_THAT(faults_of(kProgress), IsEmpty());
}

TEST_F(BadLog, OnlyAPriorityInTheSameLeafExcusesStarving) {
  starve_a_watched_job();
  log.entries[1].priority = 1;
  EXPECT_THAT(faults_of(kProgress), Contains(HasSubstr("j0")));
  model.jobs[1].queue = 1;
  EXPECT_THAT(faults_of(kProgress), IsEmpty());
}

TEST_F(BadLog, SharesAreUnfair) {
  model.family = Family::kQueueBacklogs;
  submit(1, 6);
  submit(2, 2);
  tell(0, Kind::kStart, 0);
  tell(0, Kind::kStart, 1);
  EXPECT_THAT(faults_of(kFairOverTime), ElementsAre(HasSubstr("75.0 %")));
  model.queues[1].weight = 3;
  EXPECT_THAT(faults_of(kFairOverTime), IsEmpty());
  model.family = Family::kUserBacklogs;
  model.jobs[1].user = 1;
  EXPECT_THAT(faults_of(kFairOverTime), ElementsAre(HasSubstr("user u0")));
}

TEST_F(BadLog, AReasonIsMissingOrUntrue) {
  submit(1, 8);
  submit(2, 8);
  tell(0, Kind::kStart, 0);
  log.sightings = {{.at = 10 * kSecond, .job = 1}};
  EXPECT_THAT(faults_of(kTrueReasons), ElementsAre(HasSubstr("no reason")));
  log.sightings[0].why = "it starts when the 1 task under notice has ended or used up the grace";
  preempt(10, 25, 0, 1);
  EXPECT_THAT(faults_of(kTrueReasons), ElementsAre(HasSubstr("was told")));
  tell(25, Kind::kStart, 1);
  EXPECT_THAT(faults_of(kTrueReasons), IsEmpty());
}

TEST_F(BadLog, AdviceDoesNotWork) {
  submit(1, 8);
  log.sightings = {{.why = "a time_limit of at most 1m30s would let it go first"}};
  Verdict verdict = judge(model, log);
  const Advice advice = verdict.advice.value();
  EXPECT_EQ(advice.time_limit, 90 * kSecond);
  const Log original = log;
  verdict = {};
  tell(0, Kind::kStart, 0);
  check_advice(advice, original, log, verdict);
  EXPECT_THAT(verdict.faults, IsEmpty());
  check_advice(advice, original, original, verdict);
  EXPECT_EQ(verdict.faults.size(), 1);
}

TEST_F(BadLog, WaitingForAGpuLeavesMemoryIdle) {
  model.jobs[submit(1, 1, 2)].groups[0].need[kGpus] = 1;
  tell(0, Kind::kStart, 0);
  const std::size_t plain = submit(2, 7);
  EXPECT_THAT(faults_of(kNoIdleRoom), IsEmpty());
  model.jobs[plain].groups[0].need[kMemory] -= 1024;
  EXPECT_THAT(faults_of(kNoIdleRoom), ElementsAre(HasSubstr("j1")));
}

}  // namespace
}  // namespace heddle::referee
