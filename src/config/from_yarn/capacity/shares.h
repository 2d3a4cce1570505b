#pragma once

#include <optional>
#include <vector>

#include "config/from_yarn/capacity/keys.h"
#include "config/from_yarn/files/resource_text.h"
#include "config/from_yarn/plan.h"

namespace heddle::importer {

// What a queue's capacity comes to.
struct Standing {
  Form form = Form::kPercent;
  // Its guarantee and its maximum as parts of the cluster's memory, where the config tells.
  std::optional<double> guarantee = 1;
  std::optional<double> max = 1;
  bool has_min = true;  // So that a child's percentage is of the right whole.
  Amounts min_amounts;
  Amounts max_amounts;
};

struct Division {
  bool is_legacy = true;     // Siblings must use one form.
  bool may_be_zero = false;  // Percentages need not total 100.
  bool is_open = false;      // Siblings are made on demand, and each takes its weight's part.
};

CapacityKeys keys_of(const Queue& queue, Properties& properties);

// Sets the weight, min and max of each child, and returns their standings in order.
std::vector<Standing> divide_capacity(Plan& plan, Queue& parent, const Standing& above,
                                      const Division& division);
// The same for the template of children that are made on demand.
Standing size_template(Plan& plan, Queue& made, const CapacityKeys& keys, const Standing& above);

}  // namespace heddle::importer
