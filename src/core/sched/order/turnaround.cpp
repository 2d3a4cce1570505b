#include "core/sched/order/turnaround.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace heddle {
namespace {

constexpr std::size_t kMostHabits = 10'000;

// As in bounded slowdown: runs shorter than this are not told apart.
constexpr double kShortestRunS = 10;
// For a job without a time limit, of a user who has finished none.
constexpr double kUnknownRunS = 3600;

// Every job counts as having waited this long already, so that among newcomers length decides.
constexpr double kHeadStartS = 3600;
// The urgency grows with the wait at first, and with its fourth power well past this.
constexpr double kLongWaitS = 24 * 3600;
// The wait counts in steps of this ratio, so that a job is ranked a dozen times in three days.
constexpr double kWaitStep = std::numbers::sqrt2;
// By then a job is ahead of any newcomer. The steps must end, or a stuck job would be ranked for
// ever.
constexpr double kLastStepS = 365 * kLongWaitS;

void blend_into(std::optional<double>& mean, double latest) {
  mean = std::sqrt(mean.value_or(latest) * latest);
}

}  // namespace

void Turnaround::learn(const Job& job, Duration run) {
  Habit& habit = habits_[job.owner.name];
  habit.last_lesson = ++lessons_;
  const double run_s = std::max(to_seconds(run), kShortestRunS);
  blend_into(habit.run_s, run_s);
  if (job.spec.time_limit) {
    blend_into(habit.fraction_of_limit, std::min(run_s / to_seconds(*job.spec.time_limit), 1.0));
  }
  if (habits_.size() > kMostHabits) {
    std::erase_if(habits_, [&](const auto& entry) {
      return entry.second.last_lesson + (kMostHabits / 2) < lessons_;
    });
  }
}

Turnaround::Rank Turnaround::rank(const Job& job, Time waiting_since, Time now) const {
  const double waited_s = to_seconds(now - waiting_since) + kHeadStartS;
  double step_s = kHeadStartS;
  while (step_s * kWaitStep <= waited_s) step_s *= kWaitStep;
  const double guard = 1 + (step_s / kLongWaitS);
  const double key = predict_run_s(job) / (step_s * guard * guard * guard);
  if (step_s > kLastStepS) return {.key = key};
  const std::chrono::duration<double> next_step((step_s * kWaitStep) - kHeadStartS);
  return {.key = key,
          .until = std::max(waiting_since + ceil<Duration>(next_step), now + Duration(1))};
}

double Turnaround::predict_run_s(const Job& job) const {
  const auto found = habits_.find(job.owner.name);
  const Habit habit = found == habits_.end() ? Habit{} : found->second;
  if (!job.spec.time_limit) return habit.run_s.value_or(kUnknownRunS);
  return std::max(to_seconds(*job.spec.time_limit) * habit.fraction_of_limit.value_or(1),
                  kShortestRunS);
}

}  // namespace heddle
