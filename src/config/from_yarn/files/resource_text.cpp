#include "config/from_yarn/files/resource_text.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "codec/fields.h"
#include "config/from_yarn/files/values.h"

namespace heddle::importer {
namespace {

constexpr std::string_view kDigits = "0123456789.";
constexpr double kMostCapacityWeight = 10'000;

bool is_undeclared(std::string_view name, const Plan& plan) {
  if (name == "memory" || name == "memory-mb" || name == "vcores") return false;
  return plan.resource_types && std::ranges::count(*plan.resource_types, name) == 0;
}

// Nothing for a resource that heddle cannot count, which is reported.
std::optional<std::string> resource_for(const std::string& name, const Setting& from, Plan& plan) {
  if (name == "memory" || name == "memory-mb") return std::string(kMemory);
  if (name == "vcores") return std::string(kCores);
  if (is_undeclared(name, plan)) {
    plan.report.dropped(from, compose("its {}, which yarn.resource-types lacks", quote(name)));
    return std::nullopt;
  }
  std::string ours = name == "yarn.io/gpu" ? std::string(kGpu) : name;
  if (ours == kCores || !check_resource_name(ours)) {
    plan.report.dropped(from, compose("its {}: no resource can have that name", quote(name)));
    return std::nullopt;
  }
  if (!plan.named_resources.contains(ours) && plan.named_resources.size() == kMostNamedResources) {
    plan.report.dropped(from, compose("its {}: a cluster has at most {} named resources",
                                      quote(name), kMostNamedResources));
    return std::nullopt;
  }
  if (!plan.resource_types && !name.starts_with("yarn.io/")) {
    plan.report.differs(from, compose("{} is kept; YARN knows it only if yarn.resource-types "
                                      "declares it, which no file that was given does",
                                      quote(name)));
  }
  plan.named_resources.insert(ours);
  return ours;
}

// "Gi" is 2^30 and "G" is 10^9.
std::optional<double> size_of_unit(std::string_view unit) {
  const bool is_binary = unit.size() == 2 && unit[1] == 'i';
  if (unit.size() != 1 && !is_binary) return std::nullopt;
  const std::size_t power = std::string_view(is_binary ? "KMGTP" : "kMGTP").find(unit[0]);
  if (power == std::string_view::npos) return std::nullopt;
  return std::pow(is_binary ? 1024.0 : 1000.0, static_cast<double>(power + 1));
}

// A number with %, w, a unit or nothing after it.
std::optional<Portion> parse_portion(std::string_view text, bool is_memory) {
  const std::size_t end = std::min(text.find_first_not_of(kDigits), text.size());
  const std::optional<double> number = parse_decimal(text.substr(0, end));
  const std::string_view unit = trim(text.substr(end));
  if (!number) return std::nullopt;
  if (unit == "%") return Portion{Form::kPercent, *number};
  if (unit == "w") return Portion{Form::kWeight, *number};
  if (unit.empty()) return Portion{Form::kAmount, std::floor(*number)};
  const std::optional<double> size = size_of_unit(unit);
  if (!size) return std::nullopt;
  return Portion{Form::kAmount, std::floor(*number * *size / (is_memory ? double{kMiB} : 1))};
}

// name=value,...
std::optional<Portions> parse_pairs(std::string_view text, const Setting& from, Plan& plan) {
  Portions portions;
  for (const std::string& pair : trimmed_list(text)) {
    const std::vector<std::string> sides = trimmed_list(pair, '=');
    if (sides.size() != 2) return std::nullopt;
    const std::optional<std::string> resource = resource_for(sides[0], from, plan);
    const std::optional<Portion> portion = parse_portion(sides[1], resource == kMemory);
    if (!portion) return std::nullopt;
    if (resource) portions.by_resource[*resource] = *portion;
  }
  return portions;
}

// The number in front of `label`, wherever that stands.
std::optional<Portion> find_labelled(std::string_view text, std::string_view label, Form form) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text = trim(text.substr(0, at));
  if (form == Form::kPercent) {
    if (!text.ends_with('%')) return std::nullopt;
    text = trim(text.substr(0, text.size() - 1));
  }
  const auto number = parse_decimal(text.substr(text.find_last_not_of("-0123456789.") + 1));
  if (!number || *number < 0) return std::nullopt;
  return Portion{form, form == Form::kAmount ? std::floor(*number) : *number};
}

// The Capacity Scheduler skips a resource that is not declared, but the Fair Scheduler refuses it.
void check_declared(const Setting& setting, Plan& plan) {
  for (const std::string& pair : trimmed_list(setting.value)) {
    const std::string_view name = trim(std::string_view(pair).substr(0, pair.find('=')));
    if (!is_undeclared(name, plan)) continue;
    plan.report.refuse(setting, "yarn.resource-types does not declare " + quote(name),
                       "check the spelling, or declare it");
  }
}

std::optional<Portions> parse_fair(const Setting& setting, Plan& plan) {
  if (setting.value.find('=') != std::string::npos) {
    check_declared(setting, plan);
    return parse_pairs(setting.value, setting, plan);
  }
  const std::string text = to_lower(trim(setting.value));
  const auto lone = parse_portion(text, false);
  if (lone && lone->form == Form::kPercent) return Portions{.of_each = lone};
  const bool is_percent = text.find('%') != std::string::npos;
  const Form form = is_percent ? Form::kPercent : Form::kAmount;
  const auto memory = find_labelled(text, is_percent ? "memory" : "mb", form);
  const auto cores = find_labelled(text, is_percent ? "cpu" : "vcores", form);
  if (!memory || !cores) return std::nullopt;
  return Portions{.by_resource = {{std::string(kMemory), *memory}, {std::string(kCores), *cores}}};
}

void hold_in_range(Portions& portions, const Setting& from, Report& report) {
  const auto hold = [&](Portion& portion) {
    const double most = portion.form == Form::kPercent ? 100 : double{kMostOfAResource};
    if (portion.value <= most) return;
    portion.value = most;
    report.differs(from, compose("a figure is out of heddle's range, so it counts as {}", most));
  };
  if (portions.of_each) hold(*portions.of_each);
  for (auto& [resource, portion] : portions.by_resource) hold(portion);
}

bool has_form(const Portions& portions, Form form) {
  return std::ranges::any_of(portions.by_resource,
                             [&](const auto& entry) { return entry.second.form == form; });
}

}  // namespace

Portion Portions::of(const std::string& resource) const {
  const auto found = by_resource.find(resource);
  return found == by_resource.end() ? of_each.value_or(Portion{}) : found->second;
}

Quota Portions::as_quota() const {
  Quota quota;
  if (of_each && of_each->form == Form::kPercent) quota.fraction_of_each = of_each->value / 100;
  for (const auto& [resource, portion] : by_resource) {
    if (portion.form == Form::kAmount) quota.amounts[resource] = portion.value;
    if (portion.form == Form::kPercent) quota.fractions[resource] = portion.value / 100;
  }
  return quota;
}

std::optional<Read<Quota>> read_fair_resources(const Given& given, Plan& plan) {
  if (!given) return std::nullopt;
  std::optional<Portions> portions = parse_fair(*given, plan);
  if (!portions || has_form(*portions, Form::kWeight)) {
    plan.report.refuse(*given, quote(trim(given->value)) + " is not an amount of resources",
                       "write 4096 mb, 2 vcores with both parts, or 50%, or "
                       "memory-mb=4096, vcores=2");
    return std::nullopt;
  }
  hold_in_range(*portions, *given, plan.report);
  return Read<Quota>{portions->as_quota(), given->without_value()};
}

std::optional<Read<Portions>> read_capacity(const Given& given, Plan& plan) {
  if (!given) return std::nullopt;
  const std::string_view text = trim(given->value);
  std::optional<Portions> portions;
  if (text.starts_with('[') && text.ends_with(']')) {
    portions = parse_pairs(text.substr(1, text.size() - 2), *given, plan);
  } else {
    const bool is_weight = text.ends_with('w');
    const auto number = parse_decimal(text.substr(0, text.size() - (is_weight ? 1 : 0)));
    if (number >= 0 && number <= (is_weight ? kMostCapacityWeight : 100)) {
      portions = {.of_each = Portion{is_weight ? Form::kWeight : Form::kPercent, *number}};
    }
  }
  if (!portions) {
    plan.report.refuse(*given, quote(text) + " is not a capacity",
                       "write a number from 0 to 100, a weight from 0w to 10000w, or amounts such "
                       "as [memory=10240,vcores=8]");
    return std::nullopt;
  }
  hold_in_range(*portions, *given, plan.report);
  return Read<Portions>{*std::move(portions), given->without_value()};
}

std::optional<Read<Quota>> read_amounts(const Given& given, Plan& plan) {
  if (!given) return std::nullopt;
  std::optional<Portions> portions = parse_pairs(given->value, *given, plan);
  if (!portions || has_form(*portions, Form::kWeight) || has_form(*portions, Form::kPercent)) {
    plan.report.refuse(*given, quote(trim(given->value)) + " is not an amount of resources",
                       "write it like memory-mb=8192,vcores=4");
    return std::nullopt;
  }
  hold_in_range(*portions, *given, plan.report);
  return Read<Quota>{portions->as_quota(), given->without_value()};
}

void set_max_task(Queue& queue, const Given& memory, const Given& cores,
                  std::optional<Read<Quota>> largest, Report& report) {
  const bool is_whole = largest.has_value();
  for (const auto& [resource, given] : {std::pair(kCores, cores), std::pair(kMemory, memory)}) {
    const auto amount = read_count(given, report, -1);
    if (!amount || amount->value == -1) continue;
    if (is_whole) {
      report.dropped(*given, compose("{} sets all resources, and wins", largest->from.place()));
      continue;
    }
    if (!largest) largest.emplace();
    largest->value.amounts[std::string(resource)] = static_cast<double>(amount->value);
    largest->from = amount->from;
  }
  if (largest) queue.max_task = std::move(largest);
}

}  // namespace heddle::importer
