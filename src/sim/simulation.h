#pragma once

#include <functional>
#include <string_view>

#include "sim/history.h"
#include "sim/settings.h"
#include "sim/workload.h"

namespace heddle::sim {

// Each may be left out, and then costs nothing.
struct Watchers {
  using Listener = std::function<void(Time at, std::string_view event, const Json& fields)>;

  Listener on_event;  // All but snapshots, in causal order.
  Listener on_snapshot;
  std::function<void(double done)> on_progress;  // From 0 to 1.
  bool audit = false;                            // Checks the ledger after every round.
  bool curves = false;                           // Fills in History::curves.
};

// Plays the workload through the daemon's own Control, on a virtual clock.
History simulate(const Workload& workload, const Settings& settings, const Watchers& watchers = {});

}  // namespace heddle::sim
