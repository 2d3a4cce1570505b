#pragma once

#include "referee/properties/property.h"

namespace heddle::referee {

// Whether the job, or one of a higher priority in its leaf, starts from `from` to `to`, or has an
// excuse: a cancel, a changed job or queue, a lost node, or the end of a task that it was to be
// `with`. A log that ends before `to` gets the benefit of the doubt.
bool takes_its_room(const State& state, const Log& log, std::size_t job, Millis from, Millis to);

// The taker of each preemption starts by the time when the graces of all notices are over.
class NoWastedKill : public Property {
 public:
  using Property::Property;

  void before(const Entry& entry) override;
  void after_instant(Millis next) override;

 private:
  struct Kill {
    const Entry* notice = nullptr;
    Millis at = 0;
    Millis due = 0;
  };

  std::vector<Kill> kills_;  // Those whose takers still have time.
};

}  // namespace heddle::referee
