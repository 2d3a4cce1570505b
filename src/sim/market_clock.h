#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/lifecycle/control.h"
#include "sim/history.h"

namespace heddle::sim {

// Ticks the market of a simulation, and keeps its figures for the report.
//
// A market could tick for ever. So in a run with no end of its own, it goes on after all else only
// to charge for the last interval, and then to see whether a queue that runs out of credit lets a
// waiting job preempt. If that comes to nothing, the report leaves those ticks out.
class MarketClock {
 public:
  struct Outlook {
    bool has_end = false;   // There is an `until`, or a step still to come.
    bool is_quiet = false;  // Nothing but a tick can happen.
    Time last_activity;
  };

  explicit MarketClock(Control& control) : control_(control) {}

  // Call once between instants.
  std::optional<Time> next_tick(Time now, const Outlook& outlook);
  bool tick_if_due(Time now);
  void take_in(const MarketWrites& writes);
  // Of a task. It is progress if it has finished.
  void note_end(bool is_progress);
  // Once the rounds after a tick are over.
  void sample(Time now);

  [[nodiscard]] std::vector<MarketSample> report(Time now) const;
  [[nodiscard]] bool was_stopped() const;

 private:
  using Samples = std::vector<std::shared_ptr<const MarketSample>>;
  // The report, should nothing more happen.
  struct Closing {
    Time last_activity;
    Samples samples;
    bool has_been_quiet = false;
  };

  [[nodiscard]] Samples samples_until(Time now) const;
  [[nodiscard]] bool may_preempt_later() const;
  [[nodiscard]] MarketSample figures_at(Time now) const;

  Control& control_;
  std::vector<MoneyAudit> totals_;  // By AccountId.
  Samples samples_;
  std::int64_t ticks_ = 0;
  std::int64_t ticks_per_sample_ = 1;
  std::optional<Closing> closing_;
  // Since the last progress, and only in a run with no end.
  std::int64_t quiet_ticks_ = 0;
  std::int64_t ticks_with_losses_ = 0;
  bool has_lost_work_ = false;  // Since the last tick.
  bool has_charged_ = false;    // At the last tick.
};

// The simulator reads none of the market's files.
std::optional<std::string> warn_of_files(const ClusterSpec& cluster);

}  // namespace heddle::sim
