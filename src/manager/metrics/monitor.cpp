#include "manager/metrics/monitor.h"

#include <algorithm>

#include "base/units.h"
#include "manager/metrics/cluster_metrics.h"

namespace heddle {
namespace {

constexpr Duration kSampleEvery = std::chrono::seconds(1);
constexpr std::size_t kUsedCoresColumn = 0;

// In the order of kClusterColumns.
ClusterSeries::Values to_columns(const Census& census, const MeasuredUse& use) {
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  std::int64_t nodes = 0;
  for (const auto& [state, count] : census.nodes) nodes += count;
  return {use.cores,
          use.memory_mib,
          real(nodes),
          to_cores(census.capacity[kCoreKind]),
          real(census.capacity[kMemoryKind]),
          to_cores(census.allocated[kCoreKind]),
          real(census.allocated[kMemoryKind]),
          real(census.work.running_jobs),
          real(census.work.pending_jobs),
          real(census.work.running_tasks),
          real(census.work.pending_tasks)};
}

JobSample to_sample(Time now, const JobRecord& record, const MeasuredUse& use) {
  JobSample sample{.at = now,
                   .cores = static_cast<float>(use.cores),
                   .memory_mib = static_cast<float>(use.memory_mib)};
  for (std::size_t group = 0; group < record.status.groups.size(); ++group) {
    const GroupSpec& asked = record.job->spec.groups[group];
    const std::int64_t running = record.status.groups[group].running;
    sample.asked_cores += static_cast<float>(to_cores(running * asked.millicores_or_default()));
    sample.asked_memory_mib += static_cast<float>(running * asked.memory_mib);
  }
  return sample;
}

}  // namespace

Monitor::Monitor(Timers& timers, Counters& counters) : timers_(timers), counters_(counters) {
  meter_.reset(timers.now());
}

void Monitor::on_round(const Manager& manager, const Report& report) {
  if (std::exchange(manager_, &manager) == nullptr) ++counters_.terms;
  counters_.count(report);
  const Time now = timers_.now();
  if (report.is_stored) note_ends(report.round.writes, now);

  const bool has_jobs = view().ledger().slots.size() > 0;
  if (!has_jobs) {
    rest(now);
  } else if (!timer_) {
    meter_.reset(now);
    record_cluster(now);
    timer_ = timers_.after(kSampleEvery, [this] { begin_sample(); });
  }
  const bool has_ticked = view().market().last_tick() != market_tick_;
  if (has_ticked || !report.round.writes.market.empty() || (market_was_busy_ && !has_jobs)) {
    record_market(now);
  }
}

void Monitor::note_ends(const Batch& writes, Time now) {
  for (const Attempt& attempt : writes.attempts) {
    if (attempt.state != State::kRunning) meter_.note_end(attempt, now);
  }
  for (const auto& [id, status] : writes.statuses) {
    if (is_over(status.state)) jobs_.finish(id);
  }
}

void Monitor::rest(Time now) {
  if (std::exchange(timer_, nullptr)) close_window(meter_.ended_cores(now));
  meter_.reset(now);
  use_ = {};
  record_cluster(now);
}

void Monitor::begin_sample() {
  const WorkClock work;
  meter_.begin_sweep(view());
  sample_cost_ = work.spent();
  timer_ = timers_.after(Duration::zero(), [this] { continue_sample(); });
}

void Monitor::continue_sample() {
  const WorkClock work;
  const bool is_done = meter_.sweep(*manager_, timers_.now());
  if (is_done) finish_sample(timers_.now());
  sample_cost_ += work.spent();
  if (!is_done) {
    timer_ = timers_.after(Duration::zero(), [this] { continue_sample(); });
    return;
  }
  const auto pause = std::chrono::duration_cast<Duration>(sample_cost_ * kRestPerWork);
  timer_ = timers_.after(std::max(pause, kSampleEvery), [this] { begin_sample(); });
}

void Monitor::finish_sample(Time now) {
  for (const JobId id : meter_.running_jobs()) {
    if (view().is_unfinished(id) && !jobs_.offer(id)) break;
  }
  const UseMeter::Totals totals = meter_.take_totals(now, jobs_.live());
  for (const auto& [id, use] : totals.jobs) {
    if (const auto record = view().unfinished_job(id)) jobs_.add(id, to_sample(now, *record, use));
  }
  use_ = totals.all;
  close_window(use_.cores);
  record_cluster(now);
  record_market(now);
}

// Cores are known only once the time in which they were used is over.
void Monitor::close_window(double used_cores) {
  latest_.values[kUsedCoresColumn] = used_cores;
  cluster_.add(latest_.at, latest_.values);
}

void Monitor::record_cluster(Time now) {
  latest_ = {.at = now, .values = to_columns(take_census(view()), use_)};
  cluster_.add(latest_.at, latest_.values);
}

void Monitor::record_market(Time now) {
  const Market& market = view().market();
  market_tick_ = market.last_tick();
  market_was_busy_ = market.spec() != nullptr && timer_ != nullptr;
  if (market.spec() != nullptr) market_.add(now, market.view());
}

std::vector<ClusterSeries::Point> Monitor::cluster_history(Duration span) {
  const Time now = timers_.now();
  std::vector<ClusterSeries::Point> points = cluster_.read(now - span, now);
  const Census& census = census_.get(timers_, [&] { return take_census(view()); });
  points.back().values = to_columns(census, use_);
  return points;
}

std::vector<MarketHistory::Point> Monitor::market_history(Duration span) {
  const Time now = timers_.now();
  record_market(now);
  return market_.read(now - span, now);
}

const Reasons& Monitor::reasons() {
  return reasons_.get(timers_, [&] {
    return count_reasons(view(), timers_.now(), manager_->store_failure().has_value());
  });
}

std::vector<JobSample> Monitor::samples_of(JobId id) {
  const std::optional<JobRecord> record = view().unfinished_job(id);
  if (record && record->status.started) jobs_.demand(id, timers_.now());
  return jobs_.samples_of(id);
}

const std::string& Monitor::cluster_metrics() {
  return metrics_.get(timers_, [&] {
    Exposition page;
    write_cluster(page, view(), take_census(view()), use_);
    write_reasons(page, reasons());
    write_queues(page, view(), timers_.now());
    write_market(page, view().market(), timers_.now());
    return page.take();
  });
}

}  // namespace heddle
