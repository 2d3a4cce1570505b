#include "core/sched/order/turnaround.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace heddle {
namespace {

constexpr std::size_t kMostHabits = 10'000;
// How much the latest job counts in a habit.
constexpr double kLatestWeight = 0.25;
// For a job without a time limit, of a user who has finished none.
constexpr double kUnknownRunS = 3600;

// Runs and widths beyond these are not told apart, which bounds the handicap. The shortest run is
// that of bounded slowdown.
constexpr double kShortestRunS = 10;
constexpr double kLongestRunS = 7 * 24 * 3600;
constexpr double kNarrowest = 1.0 / 256;

// A job with e times another's area stands as if it had come one unit later. A larger unit lowers
// the mean slowdown and lengthens the longest wait, and a delay that is lost among one cluster's
// waits would double another's. So the unit is a part of the longest wait that there has been. It
// needs a ceiling, since the waits that it causes raise it in turn.
constexpr double kUnitPerLongestWait = 0.2;
constexpr double kLeastUnitS = 3600;
constexpr double kMostUnitS = 18 * 3600;
// A wide job goes on waiting after it has come first, while its hold gathers the room. So one that
// needs the whole cluster at once is moved forward by this many units, and others in proportion.
constexpr double kHeadStart = 4;

// A job is ranked again each time its wait has doubled, only to take up what has been learnt.
// That must end, or a stuck job would be ranked for ever.
constexpr Duration kFirstRankStep = std::chrono::minutes(1);
constexpr Duration kLastRankStep = std::chrono::days(7);

void blend_into(std::optional<double>& mean, double latest) {
  mean = mean ? *mean * std::pow(latest / *mean, kLatestWeight) : latest;
}

template <class Habits>
void forget_the_oldest(Habits& habits, std::uint64_t lessons) {
  if (habits.size() <= kMostHabits) return;
  std::erase_if(habits, [&](const auto& entry) {
    return entry.second.last_lesson + (kMostHabits / 2) < lessons;
  });
}

std::optional<Time> next_rank_step(Time waiting_since, Time now) {
  for (Duration step = kFirstRankStep; step <= kLastRankStep; step *= 2) {
    if (waiting_since + step > now) return waiting_since + step;
  }
  return std::nullopt;
}

}  // namespace

void Turnaround::Habit::learn(const Job& job, Duration run, std::uint64_t lesson) {
  last_lesson = lesson;
  const double latest_s = std::max(to_seconds(run), kShortestRunS);
  blend_into(run_s, latest_s);
  if (job.spec.time_limit) {
    blend_into(fraction_of_limit, std::min(latest_s / to_seconds(*job.spec.time_limit), 1.0));
  }
}

double Turnaround::Habit::predict_run_s(const Job& job) const {
  if (!job.spec.time_limit) return run_s.value_or(kUnknownRunS);
  return to_seconds(*job.spec.time_limit) * fraction_of_limit.value_or(1);
}

Turnaround::Series Turnaround::Series::of(const Job& job) {
  Series series{.user = job.owner.name, .time_limit = job.spec.time_limit};
  if (!job.spec.groups.empty()) {
    series.tasks = job.spec.groups[0].count;
    series.millicores = job.spec.groups[0].millicores_or_default();
  }
  return series;
}

void Turnaround::learn(const Job& job, Time started, Time ended) {
  ++lessons_;
  longest_wait_ = std::max(longest_wait_, started - job.submitted);
  by_user_[job.owner.name].learn(job, ended - started, lessons_);
  by_series_[Series::of(job)].learn(job, ended - started, lessons_);
  forget_the_oldest(by_user_, lessons_);
  forget_the_oldest(by_series_, lessons_);
}

Turnaround::Rank Turnaround::rank(const Job& job, Width width, Time waiting_since, Time now) const {
  const double area = std::clamp(predict_run_s(job), kShortestRunS, kLongestRunS) *
                      std::clamp(width.in_all, kNarrowest, 1.0);
  const double handicap = std::log(area) - (kHeadStart * std::min(width.at_once, 1.0));
  const double unit_s =
      std::clamp(kUnitPerLongestWait * to_seconds(longest_wait_), kLeastUnitS, kMostUnitS);
  return {.key = to_seconds(waiting_since.time_since_epoch()) + (handicap * unit_s),
          .until = next_rank_step(waiting_since, now)};
}

// A series says more about its next job, but the user's other jobs are more and often later, so the
// two count alike.
double Turnaround::predict_run_s(const Job& job) const {
  const auto user = by_user_.find(job.owner.name);
  const double usual_s = (user == by_user_.end() ? Habit{} : user->second).predict_run_s(job);
  const auto series = by_series_.find(Series::of(job));
  if (series == by_series_.end()) return usual_s;
  return std::sqrt(usual_s * series->second.predict_run_s(job));
}

}  // namespace heddle
