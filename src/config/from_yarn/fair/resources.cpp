#include "config/from_yarn/fair/resources.h"

#include <algorithm>

namespace heddle::importer {
namespace {

void set_minimum(Queue& queue, Read<Quota> min, Report& report) {
  if (min.value.fraction_of_each || !min.value.fractions.empty()) {
    report.dropped(min.from, "YARN reads a percentage here as no minimum; heddle's min takes one");
    return;
  }
  std::erase_if(min.value.amounts, [](const auto& entry) { return entry.second == 0; });
  if (min.value.empty()) return;
  if (queue.yarn_path == kRootPath) {
    report.dropped(min.from, "root has the whole cluster anyway");
    return;
  }
  queue.min = std::move(min);
}

void raise_to_minimum(Read<Quota>& max, const Quota& min, Report& report) {
  for (auto& [resource, amount] : max.value.amounts) {
    const auto least = min.amounts.find(resource);
    if (least == min.amounts.end() || least->second <= amount) continue;
    amount = least->second;
    report.differs(max.from, "it is below minResources, so it is raised to that, as YARN does");
  }
}

// From a part of the cluster to one of the parent's maximum. `whole` becomes the queue's own.
double narrow(double& whole, double part) {
  const double of_parent = part < whole ? part / whole : 1;
  whole = std::min(whole, part);
  return of_parent;
}

}  // namespace

Ceiling set_fair_bounds(Queue& queue, std::optional<Read<Quota>> min,
                        std::optional<Read<Quota>> max, const Ceiling& above, Report& report) {
  if (min) set_minimum(queue, *std::move(min), report);
  Ceiling own = above;
  if (!max) return own;
  if (queue.min) raise_to_minimum(*max, queue.min->value, report);

  Quota& quota = max->value;
  if (quota.fraction_of_each && (!above.parts.empty() || !above.absolute.empty())) {
    for (const std::string_view resource : {kCores, kMemory}) {
      quota.fractions.emplace(resource, *quota.fraction_of_each);
    }
    quota.fraction_of_each.reset();
  }
  if (quota.fraction_of_each) quota.fraction_of_each = narrow(own.of_each, *quota.fraction_of_each);
  for (auto& [resource, part] : quota.fractions) {
    if (above.absolute.contains(resource)) {
      report.differs(max->from,
                     "a queue above has an absolute maximum, and the percentage is of "
                     "that, not of the cluster; write an amount in its place");
    } else {
      part = narrow(own.parts.emplace(resource, own.of_each).first->second, part);
    }
  }
  for (const auto& [resource, amount] : quota.amounts) own.absolute.insert(resource);
  queue.max = std::move(max);
  return own;
}

}  // namespace heddle::importer
