#pragma once

#include <map>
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
    // The taker's start must follow a kill. But a victim that exits by itself under notice, and the
    // rest of its gang, may go after the taker has started in other room.
    Millis from = 0;
    Millis due = 0;
  };

  std::vector<Kill> kills_;                  // Those whose takers still have time.
  std::map<std::size_t, Millis> exited_at_;  // By job, of those that go whole.
};

}  // namespace heddle::referee
