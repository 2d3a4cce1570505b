#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/from_yarn/fair/allocations.h"
#include "config/from_yarn/plan.h"

namespace heddle::importer {

// <queuePlacementPolicy>, or the rules that the Fair Scheduler has without one.
class FairPlacement {
 public:
  FairPlacement(Plan& plan, const Allocations& allocations);

  [[nodiscard]] bool makes_queues() const;
  [[nodiscard]] bool makes_parents() const;
  // Once the plan has its queues.
  void write(Plan& plan) const;

 private:
  struct Rule {
    QueueMapping mapping;  // With YARN's path.
    Setting from;
    std::string name;
    bool is_terminal = false;  // It cannot pass.
  };

  static Rule read_rule(const Element& element, const std::string& file, bool is_nested,
                        Report& report);
  void read_policy(const Element& policy, const std::string& file, Report& report);

  std::vector<Rule> rules_;
};

}  // namespace heddle::importer
