#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "manager/stored_usage.h"
#include "os/alarm.h"
#include "os/timers.h"

namespace heddle {

// Decides when the memory of use is stored: soon after a round, but at most once a minute, and now
// and then while tasks run. Once an idle cluster's memory is stored, it sets no timer.
class UsageSaver {
 public:
  UsageSaver(Timers& timers, Store& store, std::function<const ClusterView&()> view)
      : timers_(timers), stored_(store), view_(std::move(view)) {}

  Result<> load_into(Control& control) { return stored_.load_into(control, timers_.now()); }
  void note_round();
  // For a clean stop.
  Result<> save_exactly();

 private:
  void save();

  Timers& timers_;
  StoredUsage stored_;
  std::function<const ClusterView&()> view_;
  bool was_growing_ = false;  // After the last round.
  // These two are by the machine's uptime.
  Duration rest_until_{};
  Alarm alarm_{timers_, [this] { save(); }};
};

}  // namespace heddle
