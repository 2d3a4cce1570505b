#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/market/market_view.h"
#include "core/model/job.h"

namespace heddle::sim {

enum class Gauge : std::uint8_t {
  kCores,  // Reserved ones.
  kMemoryMib,
  kWaitingTasks,
  kSharePercent,
  // These are of the whole cluster, and so have the one queue "".
  kOfferedCores,
  kOfferedMemoryMib,
  kPrice,
};

// Figures over a run's time, each as its means in a few hundred equal steps.
struct Curves {
  using ByQueue = std::map<std::string, std::vector<double>>;

  Duration step{1};
  Duration span{};  // The last step may be cut short.
  std::map<Gauge, ByQueue> gauges;
};

// Takes room in proportion to the queues, however long the run and however many its jobs.
class CurveRecorder {
 public:
  static constexpr std::size_t kMostSteps = 400;

  // What was set before then holds from then.
  void begin(Time now);
  void set_capacity(Time now, const Resources& capacity);
  // `tasks` is 1 for a start, and -1 for an end.
  void add_use(Time now, const std::string& queue, const Resources& shape, int tasks);
  void set_waiting(Time now, JobId job, const std::string& queue, std::int64_t tasks);
  void set_market(Time now, const MarketView& market);

  Curves finish(Time end);

 private:
  struct Series {
    double level = 0;
    Duration since{};           // From the beginning.
    std::vector<double> areas;  // By step: the level times milliseconds.
  };

  void set(Time now, Series& series, double level);
  void integrate(Series& series, Duration until);
  void double_step();

  std::optional<Time> begin_;
  Duration step_{1};
  std::map<Gauge, std::map<std::string, Series>> series_;
  std::map<JobId, std::pair<Series*, std::int64_t>> waiting_;
};

}  // namespace heddle::sim
