#include "config/from_yarn/capacity/labels.h"

#include <algorithm>

#include "base/text.h"
#include "config/from_yarn/files/resource_text.h"
#include "config/from_yarn/files/values.h"

namespace heddle::importer {
namespace {

constexpr std::string_view kLabelScope = "accessible-node-labels.";
constexpr std::size_t kMostLabels = 1000;

bool has_label(const CapacityLabels::Allowed& allowed, std::string_view label) {
  return std::ranges::count(allowed, "*") > 0 || std::ranges::count(allowed, label) > 0;
}

double weight_in(const Portions& capacity) {
  const Portion memory = capacity.of(std::string(kMemory));
  return memory.form == Form::kWeight ? memory.value : 0;
}

}  // namespace

CapacityLabels::CapacityLabels(Plan& plan)
    : plan_(plan),
      is_on_(value_or(read_boolean(plan.properties.take("yarn.node-labels.enabled"), plan.report),
                      !plan.has_site)) {}

CapacityLabels::Allowed CapacityLabels::apply(Queue& queue, const CapacityKeys& keys,
                                              const Allowed& above) {
  const Given access = keys.take("accessible-node-labels");
  const Given usual = keys.take("default-node-label-expression");
  if (!is_on_) {
    for (const Given& given : {access, usual}) {
      if (given) plan_.report.dropped(*given, "yarn.node-labels.enabled is not true");
    }
    return above;
  }
  Allowed allowed = import_access(queue, access, above);
  import_default(queue, usual, allowed);
  if (&queue != &plan_.root) {
    import_limits(queue, keys);
    return allowed;
  }
  // Root has all of each label's nodes, whatever these say.
  for (const std::string& label : keys.names_between(kLabelScope, ".capacity")) {
    std::ignore = keys.take(compose("{}{}.capacity", kLabelScope, label));
  }
  return allowed;
}

void CapacityLabels::finish() {
  if (named_.empty()) return;
  std::vector<std::string> labels;
  labels.reserve(named_.size());
  for (const auto& [label, setting] : named_) {
    labels.push_back(label);
    plan_.report.differs(setting, compose("the label {} is taken to be exclusive, since YARN keeps "
                                          "that, and which nodes have it, outside these files; see "
                                          "exclusive_labels, and give nodes their labels",
                                          quote(label)));
  }
  plan_.cluster.set("exclusive_labels", toml(labels), named_.begin()->second);
}

CapacityLabels::Allowed CapacityLabels::import_access(Queue& queue, const Given& given,
                                                      const Allowed& above) {
  if (!given) return above;
  Allowed allowed = trimmed_list(given->value);
  if (allowed.size() > kMostLabels) {
    plan_.report.refuse(*given, compose("it has more than {} labels", kMostLabels), "write *");
    return above;
  }
  if (has_label(allowed, "*")) allowed = {"*"};
  if (allowed == above) return above;
  if (&queue == &plan_.root) {
    plan_.report.dropped(*given, "root may use every label, in YARN too");
    return above;
  }
  for (const std::string& label : allowed) {
    if (!has_label(above, label)) {
      plan_.report.refuse(*given, compose("its parent may not use {}", quote(label)),
                          "add that to the parent's accessible-node-labels");
    }
    if (label != "*") named_.emplace(label, given->without_value());
  }
  queue.keys.set("allowed_labels", toml(allowed), *given);
  return allowed;
}

void CapacityLabels::import_default(Queue& queue, const Given& given, const Allowed& allowed) {
  if (!given) return;
  const std::vector<std::string> labels = trimmed_list(given->value, '&');
  for (const std::string& label : labels) {
    if (!has_label(allowed, label)) {
      plan_.report.refuse(*given, compose("the queue may not use {}", quote(label)),
                          "add that to its accessible-node-labels");
    }
    named_.emplace(label, given->without_value());
  }
  if (&queue != &plan_.root || !labels.empty()) {
    queue.keys.set("default_labels", toml(labels), *given);
  }
}

void CapacityLabels::import_limits(Queue& queue, const CapacityKeys& keys) {
  Table limits;
  for (const std::string& label : keys.names_between(kLabelScope, ".maximum-capacity")) {
    const Given given = keys.take(compose("{}{}.maximum-capacity", kLabelScope, label));
    if (!given || parse_decimal(given->value) == -1) continue;
    const auto most = read_capacity(given, plan_);
    const Quota quota = most ? most->value.as_quota() : Quota{};
    if (quota.fraction_of_each == 1) continue;
    if (quota.empty()) {
      plan_.report.dropped(*given, "a maximum takes a percentage or amounts");
      continue;
    }
    limits.set(label, toml(quota), *given);
  }
  queue.keys.set("label_max", limits);
}

void CapacityLabels::divide(std::span<Queue> siblings, std::span<const CapacityKeys> keys) {
  if (!is_on_) return;
  std::vector<ByName<Read<Portions>>> capacities(siblings.size());
  std::map<std::string, double> weights;
  for (std::size_t at = 0; at < siblings.size(); ++at) {
    for (const std::string& label : keys[at].names_between(kLabelScope, ".capacity")) {
      const auto capacity =
          read_capacity(keys[at].take(compose("{}{}.capacity", kLabelScope, label)), plan_);
      if (!capacity) continue;
      weights[label] += weight_in(capacity->value);
      capacities[at].emplace(label, *capacity);
    }
  }
  for (std::size_t at = 0; at < siblings.size(); ++at) {
    Table guarantees;
    for (const auto& [label, capacity] : capacities[at]) {
      const double weight = weight_in(capacity.value);
      const Quota min = weight > 0 ? Quota{.fraction_of_each = weight / weights[label]}
                                   : capacity.value.as_quota();
      if (min.empty() || min.fraction_of_each == 0) continue;
      named_.emplace(label, capacity.from.without_value());
      guarantees.set(label, toml(min), capacity.from);
    }
    siblings[at].keys.set("label_min", guarantees);
  }
}

}  // namespace heddle::importer
