#include "config/from_yarn/plan_writer.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "config/from_yarn/files/values.h"
#include "config/quota_check.h"

namespace heddle::importer {
namespace {

// What the config alone tells of a queue in one resource.
struct Known {
  bool is_guaranteed = false;
  std::optional<double> min;
  std::optional<double> max;
};

// heddle refuses a guarantee that a maximum puts out of reach, where YARN only never meets it.
void fit_guarantee(Queue& queue, const std::string& resource, const Known& above, Report& report) {
  Quota none;
  Quota& min = queue.min ? queue.min->value : none;
  const Quota& max = queue.max ? queue.max->value : none;
  const std::optional<double> min_part = fraction_of(min, resource);
  const std::optional<double> max_part = fraction_of(max, resource);

  Known own{.min = entry_of(min.amounts, resource), .max = above.max};
  own.is_guaranteed = own.min || min_part;
  if (min_part && above.min) own.min = *min_part * *above.min;
  if (max_part && (above.max || *max_part == 0)) own.max = *max_part * above.max.value_or(0);
  if (const auto amount = entry_of(max.amounts, resource)) {
    own.max = std::min(*amount, own.max.value_or(*amount));
  }

  if (own.max && own.min > own.max) {
    own.min = resource == kCores ? *own.max : std::floor(*own.max);
    if (min.fraction_of_each) {
      min.fraction_of_each = *own.min / *above.min;
    } else {
      min.fractions.erase(resource);
      min.amounts[resource] = *own.min;
    }
    report.differs(queue.min->from, "lowered to the most that the queue can get, " +
                                        format_amount(resource, *own.min));
  } else if (max_part && min_part > max_part && !above.is_guaranteed) {
    (min.fraction_of_each ? *min.fraction_of_each : min.fractions[resource]) = *max_part;
    report.differs(queue.min->from, "lowered to the queue's maximum");
  }
  for (Queue& child : queue.children) fit_guarantee(child, resource, own, report);
  if (queue.made) fit_guarantee(*queue.made, resource, own, report);
}

// YARN limits masters in leaves alone, so no parent may be stricter than a queue beneath it.
void widen_master_share(Queue& queue) {
  const auto widen_for = [&](Queue& child) {
    widen_master_share(child);
    if (value_or(child.master_share, -1.0) > value_or(queue.master_share, -1.0)) {
      queue.master_share = child.master_share;
    }
  };
  for (Queue& child : queue.children) widen_for(child);
  if (queue.made) widen_for(*queue.made);
}

Table table_of(const Queue& queue, double master_share_above) {
  Table table;
  if (queue.is_parent && queue.children.empty() && !queue.is_on_demand) {
    table.set("parent", "true", queue.declared);
  }
  table.set("weight", queue.weight);
  if (queue.min && !queue.min->value.empty()) table.set("min", queue.min);
  if (queue.max && !queue.max->value.empty()) table.set("max", queue.max);
  table.set("max_task", queue.max_task);
  const double master_share = value_or(queue.master_share, master_share_above);
  if (master_share != master_share_above) table.set("max_master_share", queue.master_share);
  table.append(queue.keys);
  if (queue.made) {
    const Table made = table_of(*queue.made, master_share);
    if (!made.empty()) table.imply("template", made.as_value(), "for children made on demand");
  }
  return table;
}

void write_queue(const Queue& queue, double master_share_above, TomlText& text) {
  Table table;
  table.set("path", toml(queue.path), queue.declared);
  table.append(table_of(queue, master_share_above));
  text.add("[[queue]]", table);
  for (const Queue& child : queue.children) {
    write_queue(child, value_or(queue.master_share, master_share_above), text);
  }
}

}  // namespace

TomlText write_plan(Plan& plan, const std::vector<std::string>& sources) {
  std::set<std::string> resources = plan.named_resources;
  resources.emplace(kCores);
  resources.emplace(kMemory);
  for (const std::string& resource : resources) fit_guarantee(plan.root, resource, {}, plan.report);
  widen_master_share(plan.root);

  TomlText text;
  text.comment("Written by `heddle config import`, which also reports what it dropped, from:");
  for (const std::string& source : sources) text.comment("  " + source);
  text.add("[cluster]", plan.cluster);
  text.add("[local]", plan.local);
  text.add("[manager]", plan.manager);
  text.add("[yarn]", plan.yarn);
  for (const auto& [name, service] : plan.services) {
    text.add(compose("[yarn.services.{}]", name), service);
  }
  text.add("[kerberos]", plan.kerberos);
  text.add("[kerberos.service_acls]", plan.service_acls);
  text.add("[http]", plan.http);
  text.add("[history]", plan.history);
  text.add("[log_aggregation]", plan.log_aggregation);
  text.add("[topology]", plan.topology);
  write_queue(plan.root, QueueRules{}.max_master_share, text);
  for (const Table& rule : plan.placement) text.add("[[placement]]", rule);
  text.add_uncited("Each of these went into a key above, or says what holds here without one:",
                   plan.report.used_without_note());
  return text;
}

}  // namespace heddle::importer
