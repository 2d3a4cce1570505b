#pragma once

#include <map>

#include "referee/properties/property.h"

namespace heddle::referee {

// Each leaf, or each user, with an endless backlog gets its share of the resource-time that is
// used, to within a tenth of that share. The generator makes only cases in which that can be done.
// Holes still open among tasks of several sizes. What a queue uses of one may put it above its
// share, but excuses no other queue's being below.
class FairOverTime : public Property {
 public:
  using Property::Property;

  void before(const Entry& entry) override;
  void after_instant(Millis next) override;
  void at_end() override;

 private:
  [[nodiscard]] std::size_t party_of(std::size_t job) const;

  std::vector<double> used_ = std::vector<double>(model.jobs.size());  // By job.
  std::map<std::size_t, double> used_of_holes_;                        // By party.
};

}  // namespace heddle::referee
