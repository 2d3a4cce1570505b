#pragma once

#include "referee/properties/property.h"

namespace heddle::referee {

// Under standing demand, nothing is preempted in the second half of the time after the last change.
// In a finite workload, every runnable job ends.
class Rest : public Property {
 public:
  using Property::Property;

  void at_end() override;

 private:
  void check_preemption_stops();
  void check_jobs_end();
};

}  // namespace heddle::referee
