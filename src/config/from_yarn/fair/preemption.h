#pragma once

#include <optional>
#include <set>

#include "config/from_yarn/fair/allocations.h"
#include "config/from_yarn/plan.h"

namespace heddle::importer {

// Turns the Fair Scheduler's two timeouts into one preempt_after.
class FairPreemption {
 public:
  // What a queue hands down.
  struct Inherited {
    std::optional<Read<Duration>> for_min;
    std::optional<Read<Duration>> for_share;
    double threshold = 0.5;
    bool is_protected = false;
    std::optional<Duration> written;  // The preempt_after in force.
  };

  explicit FairPreemption(Plan& plan);

  Inherited read_defaults(Elements& top);
  // The queue's min must be known.
  Inherited apply(Queue& queue, Elements& elements, Inherited inherited);
  // Reports the timeouts that no queue had a use for.
  void finish();

 private:
  std::optional<Read<Duration>> read_timeout(const Given& given);
  void read_threshold(const Given& given, Inherited& inherited);
  std::optional<Read<Duration>> choose(const Queue& queue, const Inherited& inherited);

  Plan& plan_;
  bool is_on_ = true;
  std::set<Setting> unused_;
};

}  // namespace heddle::importer
