#pragma once

#include "referee/properties/property.h"

namespace heddle::referee {

// Every waiting job has a reason, and one that promises a start is borne out by the log.
class TrueReasons : public Property {
 public:
  using Property::Property;

  void see(const Sighting& sighting) override;
  void after_instant(Millis next) override;

 private:
  struct Promise {
    const Sighting* made = nullptr;
    Millis due = 0;
  };

  std::vector<Promise> promises_;
};

// `replay` is of the same scenario with the advice taken. The job must have started by the time of
// the advice, unless its time limit made something else happen first.
void check_advice(const Advice& advice, const Log& original, const Log& replay, Verdict& verdict);

}  // namespace heddle::referee
