#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "manager/manager.h"
#include "manager/metrics/counters.h"
#include "manager/metrics/job_traces.h"
#include "manager/metrics/reasons.h"
#include "manager/metrics/series.h"
#include "manager/metrics/use_meter.h"

namespace heddle {

constexpr auto kClusterColumns = std::to_array<std::string_view>(
    {"used_cores", "used_memory_mib", "nodes", "cores", "memory_mib", "reserved_cores",
     "allocated_memory_mib", "running_jobs", "pending_jobs", "running_tasks", "pending_tasks"});
using ClusterSeries = Series<kClusterColumns.size()>;

// Watches a manager for one term, and keeps what it sees in memory. While there are jobs it takes a
// sample each second, or less often if that is costly. While there are none, only rounds change
// anything, so it has no timer.
class Monitor final : public RoundObserver {
 public:
  Monitor(Timers& timers, Counters& counters);
  void time_readings_by(ReadingTimes times) { meter_.time_readings_by(std::move(times)); }
  void on_round(const Manager& manager, const Report& report) override;

  // These are for between rounds, after the first. A history ends with the present.
  std::vector<ClusterSeries::Point> cluster_history(Duration span);
  std::vector<MarketHistory::Point> market_history(Duration span);
  const Reasons& reasons();
  // A running job that had no samples has them from now on.
  std::vector<JobSample> samples_of(JobId id);
  // The metrics that only a leader has.
  const std::string& cluster_metrics();
  [[nodiscard]] const Counters& counters() const { return counters_; }

 private:
  [[nodiscard]] const ClusterView& view() const { return manager_->view(); }
  void note_ends(const Batch& writes, Time now);
  void rest(Time now);
  void begin_sample();
  void continue_sample();
  void finish_sample(Time now);
  void close_window(double used_cores);
  void record_cluster(Time now);
  void record_market(Time now);

  Timers& timers_;
  Counters& counters_;
  const Manager* manager_ = nullptr;
  Subscription timer_;  // Set exactly while there are jobs.
  std::chrono::nanoseconds sample_cost_{};

  UseMeter meter_;
  MeasuredUse use_;
  ClusterSeries cluster_;
  ClusterSeries::Point latest_;
  JobTraces jobs_;
  MarketHistory market_;
  std::optional<Time> market_tick_;
  bool market_was_busy_ = false;  // When it was last recorded.

  Rationed<Census> census_;
  Rationed<Reasons> reasons_;
  Rationed<std::string> metrics_;
};

}  // namespace heddle
