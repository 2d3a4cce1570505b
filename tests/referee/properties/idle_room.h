#pragma once

#include "referee/properties/property.h"

namespace heddle::referee {

// No task is left waiting that fits beside all that runs and all that the other waiting tasks
// could claim, in the resources that it needs.
class NoIdleRoom : public Property {
 public:
  using Property::Property;

  void after_instant(Millis next) override;

 private:
  // Whether something that the referee does not work out may be what keeps the group waiting.
  [[nodiscard]] bool may_be_held_back(std::size_t job, std::size_t group) const;
  [[nodiscard]] bool fits_beside_all_claims(std::size_t job, std::size_t group) const;
  // Adds, on each node, as many of the group's waiting tasks as it could hold.
  void add_claims(std::size_t job, std::size_t group, std::vector<Task>& tasks) const;

  int instants_ = 0;
};

}  // namespace heddle::referee
