#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/model/retention.h"
#include "os/alarm.h"
#include "os/timers.h"
#include "store/store.h"

namespace heddle {

// Drops finished jobs from the store, in steps short enough to go between rounds. It wakes only
// when one may be due.
class Expiry {
 public:
  // `on_expired` is called before the jobs are dropped, so that a crash leaves nothing of theirs
  // behind. It may thus hear of a job twice.
  Expiry(Timers& timers, Store& store, const Retention& rule,
         std::function<void(std::vector<JobId>)> on_expired);

  void set_rule(const Retention& rule);

 private:
  void follow(const Batch& batch);
  void look();
  // Returns when to look again.
  Result<std::optional<Duration>> step();

  Timers& timers_;
  Store& store_;
  Retention rule_;
  std::function<void(std::vector<JobId>)> on_expired_;
  Alarm alarm_{timers_, [this] { look(); }};
  Subscription commits_;
};

}  // namespace heddle
