#include "sim/curves.h"

#include <algorithm>

#include "base/units.h"

namespace heddle::sim {

void CurveRecorder::begin(Time now) {
  if (!begin_) begin_ = now;
}

void CurveRecorder::set_capacity(Time now, const Resources& capacity) {
  set(now, series_[Gauge::kOfferedCores][""], to_cores(capacity.millicores));
  set(now, series_[Gauge::kOfferedMemoryMib][""], static_cast<double>(capacity.memory_mib));
}

void CurveRecorder::add_use(Time now, const std::string& queue, const Resources& shape, int tasks) {
  Series& cores = series_[Gauge::kCores][queue];
  set(now, cores, cores.level + to_cores(tasks * shape.millicores));
  Series& memory = series_[Gauge::kMemoryMib][queue];
  set(now, memory, memory.level + static_cast<double>(tasks * shape.memory_mib));
}

void CurveRecorder::set_waiting(Time now, JobId job, const std::string& queue, std::int64_t tasks) {
  if (const auto before = waiting_.extract(job)) {
    const auto [series, count] = before.mapped();
    set(now, *series, series->level - static_cast<double>(count));
  }
  if (tasks == 0) return;
  Series& series = series_[Gauge::kWaitingTasks][queue];
  set(now, series, series.level + static_cast<double>(tasks));
  waiting_[job] = {&series, tasks};
}

void CurveRecorder::set_market(Time now, const MarketView& market) {
  set(now, series_[Gauge::kPrice][""], to_credits(market.price));
  for (const AccountView& account : market.accounts) {
    set(now, series_[Gauge::kSharePercent][account.queue],
        static_cast<double>(100 * account.share) / kWholeShare);
  }
}

Curves CurveRecorder::finish(Time end) {
  const Duration span = std::max(end - begin_.value_or(end), Duration::zero());
  for (auto& [gauge, by_queue] : series_) {
    for (auto& [queue, series] : by_queue) integrate(series, span);
  }
  Curves curves{.step = step_, .span = span};
  const std::int64_t steps = (span + step_ - Duration(1)) / step_;
  for (auto& [gauge, by_queue] : series_) {
    for (auto& [queue, series] : by_queue) {
      std::vector<double>& means = curves.gauges[gauge][queue] = std::move(series.areas);
      means.resize(static_cast<std::size_t>(steps));
      Duration start{};
      for (double& mean : means) {
        // A market may tick on after the end.
        mean /= static_cast<double>(std::min(step_, series.since - start).count());
        start += step_;
      }
    }
  }
  return curves;
}

void CurveRecorder::set(Time now, Series& series, double level) {
  if (level == series.level) return;
  if (begin_) integrate(series, now - *begin_);
  series.level = level;
}

void CurveRecorder::integrate(Series& series, Duration until) {
  while (until > step_ * static_cast<std::int64_t>(kMostSteps)) double_step();
  while (series.since < until) {
    const std::int64_t step = series.since / step_;
    const Duration stop = std::min(until, step_ * (step + 1));
    series.areas.resize(static_cast<std::size_t>(step) + 1);
    series.areas.back() += series.level * static_cast<double>((stop - series.since).count());
    series.since = stop;
  }
}

// The run's length is not known beforehand.
void CurveRecorder::double_step() {
  step_ *= 2;
  for (auto& [gauge, by_queue] : series_) {
    for (auto& [queue, series] : by_queue) {
      std::vector<double> merged((series.areas.size() + 1) / 2);
      for (std::size_t step = 0; step < series.areas.size(); ++step) {
        merged[step / 2] += series.areas[step];
      }
      series.areas = std::move(merged);
    }
  }
}

}  // namespace heddle::sim
