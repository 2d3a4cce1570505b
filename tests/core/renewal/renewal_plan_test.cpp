#include "core/renewal/renewal_plan.h"

#include "support/unit/unit_test.h"

#include <rapidcheck/gtest.h>

namespace heddle::testing {
namespace {

using Verdict = ChoreResult::Kind;
using PlanNews = RenewalPlan::News;

RenewalPlan::Due renewal_of(const char* token) { return {.chore = Chore::kRenew, .token = token}; }
RenewalPlan::Due cancel_of(const char* token) { return {.chore = Chore::kCancel, .token = token}; }
ChoreResult renewed_until(Duration when) { return {.kind = Verdict::kDone, .expires = Time(when)}; }

// The application "a" got the token "t" at time 0, and it expires after 100 hours.
RenewalPlan plan_with_a_token(bool cancels = true) {
  RenewalPlan plan(10min);
  plan.add(Time(), "a", {{.token = "t", .cancels = cancels, .expires = Time(100h)}});
  return plan;
}

}  // namespace

TEST(RenewalPlan, RenewsWhenNineTenthsOfTheTimeLeftHavePassed) {
  RenewalPlan plan = plan_with_a_token();
  EXPECT_THAT(plan.take_due(Time(90h - 1ms)), IsEmpty());
  EXPECT_THAT(plan.take_due(Time(90h)), ElementsAre(renewal_of("t")));
  EXPECT_THAT(plan.take_due(Time(91h)), IsEmpty());
  EXPECT_EQ(plan.report(Time(91h), "t", renewed_until(191h)), PlanNews::kNone);
  EXPECT_EQ(plan.next_due(), Time(181h));
}

TEST(RenewalPlan, RetriesWithGrowingPausesAndTellsOfItOnce) {
  RenewalPlan plan = plan_with_a_token();
  Time now(90h);
  for (const Duration pause : {1s, 2s, 4s, 8s, 16s, 32s, 60s, 60s}) {
    EXPECT_THAT(plan.take_due(now), ElementsAre(renewal_of("t")));
    EXPECT_EQ(plan.report(now, "t", {}), pause == 1s ? PlanNews::kFailing : PlanNews::kNone);
    now += pause;
    EXPECT_EQ(plan.next_due(), now);
  }
  plan.take_due(now);
  EXPECT_EQ(plan.report(now, "t", renewed_until(200h)), PlanNews::kRecovered);
}

TEST(RenewalPlan, StopsAtTheGreatestLifetime) {
  RenewalPlan plan = plan_with_a_token();
  plan.take_due(Time(90h));
  EXPECT_EQ(plan.report(Time(90h), "t", renewed_until(100h)), PlanNews::kAtMaxLifetime);
  EXPECT_EQ(plan.next_due(), std::nullopt);
}

TEST(RenewalPlan, NeitherRenewsNorCancelsATokenThatItsServerRefused) {
  RenewalPlan plan = plan_with_a_token();
  plan.take_due(Time(90h));
  EXPECT_EQ(plan.report(Time(90h), "t", {.kind = Verdict::kRefused}), PlanNews::kLost);
  plan.observe_end(Time(91h), "a", Time(91h));
  EXPECT_THAT(plan.take_due(Time(999h)), IsEmpty());
  EXPECT_THAT(plan.finished(), ElementsAre("a"));
}

TEST(RenewalPlan, CancelsASharedTokenAfterItsLastApplicationAsTheFirstAsked) {
  RenewalPlan plan = plan_with_a_token();
  EXPECT_TRUE(plan.will_cancel("t", false));
  plan.add(Time(), "b", {{.token = "t", .cancels = false, .expires = Time(100h)}});
  plan.observe_end(Time(1h), "a", Time(1h));
  EXPECT_THAT(plan.take_due(Time(2h)), IsEmpty());
  plan.observe_end(Time(2h), "b", Time(2h));
  EXPECT_THAT(plan.take_due(Time(2h + 10min)), ElementsAre(cancel_of("t")));
  EXPECT_TRUE(plan.is_being_cancelled("t"));
  EXPECT_THAT(plan.finished(), ElementsAre("a"));
  plan.report(Time(3h), "t", {.kind = Verdict::kDone});
  EXPECT_THAT(plan.finished(), ElementsAre("a", "b"));
}

TEST(RenewalPlan, CancelsNothingUnaskedOrForAnApplicationThatWasNotAdmitted) {
  RenewalPlan plan = plan_with_a_token(/*cancels=*/false);
  plan.add(Time(), "b", {{.token = "u", .expires = Time(100h)}});
  plan.withdraw("b");
  plan.observe_end(Time(), "a", Time());
  EXPECT_THAT(plan.take_due(Time(999h)), IsEmpty());
  EXPECT_THAT(plan.finished(), ElementsAre("a", "b"));
}

TEST(RenewalPlan, WaitsForLogsButNoLongerThanADay) {
  RenewalPlan plan = plan_with_a_token();
  for (Time now; now < Time(24h); now += 10min) {
    plan.observe_end(now, "a", Time());
    EXPECT_THAT(plan.take_due(now), IsEmpty());
  }
  plan.observe_end(Time(24h), "a", Time());
  EXPECT_THAT(plan.take_due(Time(24h)), ElementsAre(cancel_of("t")));
}

TEST(RenewalPlan, ANewApplicationSavesATokenWhoseCancelHasFailed) {
  RenewalPlan plan = plan_with_a_token();
  plan.observe_end(Time(), "a", Time());
  plan.take_due(Time(1h));
  plan.report(Time(1h), "t", {});
  plan.add(Time(1h), "b", {{.token = "t", .expires = Time(101h)}});
  EXPECT_THAT(plan.finished(), ElementsAre("a"));
  EXPECT_THAT(plan.take_due(Time(91h)), ElementsAre(renewal_of("t")));
}

TEST(RenewalPlan, RenewsRestoredTokensAtOnceButOnlySoManyAtATime) {
  RenewalPlan plan(10min);
  for (int i = 0; i < 100; ++i) plan.add(Time(), std::to_string(i), {{.token = std::to_string(i)}});
  const std::vector<RenewalPlan::Due> first = plan.take_due(Time());
  EXPECT_EQ(first.size(), RenewalPlan::kMostChoresAtOnce);
  EXPECT_EQ(plan.next_due(), std::nullopt);
  plan.report(Time(), first[0].token, renewed_until(1h));
  EXPECT_EQ(plan.take_due(Time()).size(), 1U);
}

// Each step is an action, and the number that picks what it applies to.
RC_GTEST_PROP(RenewalPlan, NeverCancelsATokenInUseAndLeavesNothingBehind,
              (const std::vector<std::pair<std::uint8_t, std::uint8_t>>& steps)) {
  RenewalPlan plan(1min);
  Time now;
  std::map<std::string, std::string> running;  // Each application's token.
  std::set<std::string> all;
  std::vector<RenewalPlan::Due> under_way;
  const auto take_due = [&] {
    for (const RenewalPlan::Due& due : plan.take_due(now)) {
      for (const auto& [name, token] : running) {
        RC_ASSERT(due.chore == Chore::kRenew || due.token != token);
      }
      under_way.push_back(due);
    }
  };
  const auto report_last = [&](Verdict verdict) {
    plan.report(now, under_way.back().token, {.kind = verdict, .expires = now + 5min});
    under_way.pop_back();
  };
  const auto end_first = [&] {
    plan.observe_end(now, running.begin()->first, now);
    running.erase(running.begin());
  };
  for (const auto& [action, number] : steps) {
    const std::string token = std::to_string(number % 3);
    if (action % 4 == 0 && !plan.is_being_cancelled(token)) {
      const std::string name = *all.insert(std::to_string(all.size())).first;
      running[name] = token;
      plan.add(now, name, {{.token = token, .expires = now + 5min}});
    }
    if (action % 4 == 1 && !running.empty()) end_first();
    if (action % 4 == 2 && !under_way.empty()) report_last(static_cast<Verdict>(number % 4));
    now += 1s * number;
    take_due();
  }
  while (!running.empty()) end_first();
  while (!under_way.empty() || plan.next_due()) {
    while (!under_way.empty()) report_last(Verdict::kFailed);
    now += 1min;
    take_due();
  }
  RC_ASSERT(plan.finished() == all);
}

}  // namespace heddle::testing
