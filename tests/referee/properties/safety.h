#pragma once

#include "referee/properties/property.h"

namespace heddle::referee {

// No node or limit is exceeded, rules are kept, gangs start whole, and graces are granted.
class Safety : public Property {
 public:
  using Property::Property;

  void before(const Entry& entry) override;
  void after_instant(Millis next) override;

 private:
  [[nodiscard]] std::string_view obstacle_to(const Task& task) const;
  [[nodiscard]] bool exceeds_master_share(const Task& task) const;
  [[nodiscard]] bool exceeds_user_factor(const Task& task) const;
  void check_start(const Entry& entry);
  void check_notice(const Entry& entry);
  void check_kill(const Entry& entry);
  void check_gang_is_whole();
  void fault(std::size_t job, std::string_view what);

  std::optional<std::size_t> starting_gang_;
};

}  // namespace heddle::referee
