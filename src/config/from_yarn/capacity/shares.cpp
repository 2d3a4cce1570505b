#include "config/from_yarn/capacity/shares.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "config/from_yarn/files/values.h"

namespace heddle::importer {
namespace {

constexpr double kPercentSlack = 0.05;
// Of 100, for an absolute queue beside others: it should get its min and little more, but some CPU.
constexpr double kWeightBesideOthers = 1;

using Capacity = Read<Portions>;

// What siblings ask for of one resource.
struct Totals {
  double percent = 0;
  double weight = 0;
  double amount = 0;

  void add(Portion portion) {
    if (portion.form == Form::kPercent) percent += portion.value;
    if (portion.form == Form::kWeight) weight += portion.value;
    if (portion.form == Form::kAmount) amount += portion.value;
  }

  // Of what is left once the amounts are served.
  [[nodiscard]] double part_for(Portion portion) const {
    if (portion.value == 0 || portion.form == Form::kAmount) return 0;
    if (portion.form == Form::kPercent) return portion.value / 100;
    return std::max(0.0, 1 - (percent / 100)) * portion.value / weight;
  }
};
using TotalsByResource = std::map<std::string, Totals, std::less<>>;

Portion memory_of(const Capacity& capacity) { return capacity.value.of(std::string(kMemory)); }

Form form_of(const Capacity& capacity) {
  const auto& parts = capacity.value.by_resource;
  return parts.empty() || parts.contains(std::string(kMemory)) ? memory_of(capacity).form
                                                               : parts.begin()->second.form;
}

TotalsByResource add_up(const std::vector<Capacity>& capacities) {
  TotalsByResource totals{{std::string(kMemory), {}}, {std::string(kCores), {}}};
  for (const Capacity& capacity : capacities) {
    for (const auto& [resource, portion] : capacity.value.by_resource) totals[resource];
  }
  for (auto& [resource, total] : totals) {
    for (const Capacity& capacity : capacities) total.add(capacity.value.of(resource));
  }
  return totals;
}

void check_forms(const std::vector<Capacity>& capacities, const Queue& parent,
                 const Standing& above, Report& report) {
  std::optional<Form> common;
  for (const Capacity& capacity : capacities) {
    const Form form = form_of(capacity);
    if (form == Form::kPercent && memory_of(capacity).value == 0) continue;
    const bool is_mixed = std::ranges::any_of(capacity.value.by_resource, [](const auto& entry) {
      return entry.second.form != Form::kAmount;
    });
    const bool suits_parent =
        parent.yarn_path == kRootPath || (form == Form::kAmount) == (above.form == Form::kAmount);
    if (is_mixed || !suits_parent || form != common.value_or(form)) {
      report.refuse(
          capacity.from,
          "percentages, weights and amounts are mixed among siblings, or amounts and "
          "others between a queue and its parent",
          "use one form, or set yarn.scheduler.capacity.legacy-queue-mode.enabled to false");
    }
    common = form;
  }
}

void check_totals(const TotalsByResource& totals, const Queue& parent, const Standing& above,
                  const Division& division, Report& report) {
  const Setting& listed = parent.children.front().declared;
  for (const auto& [resource, most] : above.min_amounts) {
    const auto total = totals.find(resource);
    if (total == totals.end() || total->second.amount <= most) continue;
    report.refuse(
        listed,
        compose("these queues are guaranteed {}, and their parent only {}",
                format_amount(resource, total->second.amount), format_amount(resource, most)),
        "lower their capacities, or raise the parent's");
  }
  const Totals& memory = totals.find(kMemory)->second;
  if (memory.weight > 0 || memory.amount > 0) return;
  if (std::abs(memory.percent - 100) <= kPercentSlack) return;
  if (memory.percent == 0 && division.may_be_zero) return;
  report.refuse(listed, compose("the capacities of these queues total {}", toml(memory.percent)),
                "make them total 100");
}

double weight_for(const Capacity& capacity, const Totals& totals) {
  const Portion portion = memory_of(capacity);
  const bool has_others = totals.percent > 0 || totals.weight > 0;
  if (portion.value == 0) return 0;
  if (portion.form == Form::kAmount) {
    return has_others ? kWeightBesideOthers : 100 * portion.value / totals.amount;
  }
  if (portion.form == Form::kWeight && totals.percent == 0 && totals.amount == 0) {
    return portion.value;
  }
  return 100 * totals.part_for(portion);
}

// A percentage of what amounts leave cannot be written as a min, so the weight alone gives that.
Quota min_for(const Capacity& capacity, const TotalsByResource& totals, bool takes_parts) {
  Quota min;
  std::size_t alike = 0;
  const double memory_part = totals.find(kMemory)->second.part_for(memory_of(capacity));
  for (const auto& [resource, total] : totals) {
    const Portion portion = capacity.value.of(resource);
    const double part = total.part_for(portion);
    if (portion.form == Form::kAmount && portion.value > 0) min.amounts[resource] = portion.value;
    if (!takes_parts || part == 0 || total.amount > 0) continue;
    min.fractions[resource] = part;
    alike += part == memory_part ? 1 : 0;
  }
  if (capacity.value.of_each && alike == totals.size()) return {.fraction_of_each = memory_part};
  return min;
}

void check_max_amounts(const Read<Quota>& max, const Standing& above, Standing& own,
                       Report& report) {
  for (const auto& [resource, amount] : max.value.amounts) {
    const auto least = own.min_amounts.find(resource);
    const auto most = above.max_amounts.find(resource);
    if ((least != own.min_amounts.end() && amount < least->second) ||
        (most != above.max_amounts.end() && amount > most->second)) {
      report.refuse(max.from,
                    format_amount(resource, amount) +
                        " is below the queue's capacity, or above its parent's maximum",
                    "choose an amount between the two");
    }
    own.max_amounts[resource] = amount;
  }
}

void set_maximum(Plan& plan, Queue& queue, const CapacityKeys& keys, const Standing& above,
                 Standing& own) {
  own.max = above.max;
  const Given given = keys.take("maximum-capacity");
  if (!given || parse_decimal(given->value) == -1) return;
  const std::optional<Capacity> written = read_capacity(given, plan);
  if (!written) return;
  if (form_of(*written) == Form::kWeight) {
    plan.report.refuse(*given, "a maximum cannot be a weight", "write a percentage or amounts");
  }
  Read<Quota> max{written->value.as_quota(), written->from};
  // To YARN, no memory or no vcores means that the maximum is unset.
  std::erase_if(max.value.amounts, [](const auto& entry) {
    return entry.second == 0 && (entry.first == kMemory || entry.first == kCores);
  });
  check_max_amounts(max, above, own, plan.report);
  const std::optional<double> part = max.value.fraction_of_each;
  own.max = part && above.max ? std::optional(*part * *above.max) : std::nullopt;
  if (part != 1) queue.max = std::move(max);

  if (!own.max || own.guarantee <= own.max) return;
  own.guarantee = own.max;
  if (queue.min && queue.min->value.fraction_of_each) {
    queue.min->value.fraction_of_each = *own.max / *above.guarantee;
  }
  plan.report.differs(*given, "it is below the capacity, so it lowers the guarantee, as in YARN");
}

Standing size_queue(Plan& plan, Queue& queue, const CapacityKeys& keys, const Capacity& capacity,
                    const TotalsByResource& totals, const Standing& above, bool is_open) {
  const Totals& memory = totals.find(kMemory)->second;
  Standing own{.form = form_of(capacity), .guarantee = std::nullopt};
  const bool is_diluted = is_open && own.form == Form::kWeight;
  if (above.guarantee && memory.amount == 0 && !is_diluted) {
    own.guarantee = *above.guarantee * memory.part_for(memory_of(capacity));
  }
  queue.weight = {weight_for(capacity, memory), capacity.from};
  queue.min = {min_for(capacity, totals, above.has_min && !is_diluted), capacity.from};
  const Quota& min = queue.min->value;
  own.min_amounts = min.amounts;
  own.has_min = !min.empty();
  const bool lacks_memory =
      !min.fraction_of_each && !min.fractions.contains(kMemory) && !min.amounts.contains(kMemory);
  if (lacks_memory && memory_of(capacity).value > 0 && !capacity.from.file.empty()) {
    plan.report.differs(capacity.from,
                        "its part depends on the cluster's size or on queues made on "
                        "demand, so it gives a weight and no min");
  }
  set_maximum(plan, queue, keys, above, own);
  return own;
}

}  // namespace

CapacityKeys keys_of(const Queue& queue, Properties& properties) {
  return {properties, {queue.yarn_path + "."}};
}

std::vector<Standing> divide_capacity(Plan& plan, Queue& parent, const Standing& above,
                                      const Division& division) {
  if (parent.children.empty()) return {};
  std::vector<Capacity> capacities;
  capacities.reserve(parent.children.size());
  for (const Queue& child : parent.children) {
    const Given given = keys_of(child, plan.properties).take("capacity");
    capacities.push_back(read_capacity(given, plan).value_or(Capacity{}));
  }
  const TotalsByResource totals = add_up(capacities);
  if (division.is_legacy) {
    check_forms(capacities, parent, above, plan.report);
    Division allowed = division;
    allowed.may_be_zero = division.may_be_zero || above.guarantee == 0 ||
                          above.form != Form::kPercent ||
                          std::ranges::any_of(capacities, [](const Capacity& capacity) {
                            return form_of(capacity) != Form::kPercent;
                          });
    check_totals(totals, parent, above, allowed, plan.report);
  }
  std::vector<Standing> standings;
  standings.reserve(capacities.size());
  for (Queue& child : parent.children) {
    standings.push_back(size_queue(plan, child, keys_of(child, plan.properties),
                                   capacities[standings.size()], totals, above, division.is_open));
  }
  return standings;
}

Standing size_template(Plan& plan, Queue& made, const CapacityKeys& keys, const Standing& above) {
  const Capacity capacity = read_capacity(keys.take("capacity"), plan)
                                .value_or(Capacity{{.of_each = Portion{Form::kWeight, 1}}});
  return size_queue(plan, made, keys, capacity, add_up({capacity}), above, true);
}

}  // namespace heddle::importer
