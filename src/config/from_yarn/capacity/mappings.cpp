#include "config/from_yarn/capacity/mappings.h"

#include <algorithm>

#include "base/text.h"
#include "config/from_yarn/capacity/keys.h"
#include "config/from_yarn/capacity/mapping_rules.h"
#include "config/from_yarn/files/values.h"
#include "config/from_yarn/placement_rule.h"

namespace heddle::importer {
namespace {

constexpr std::string_view kUsualQueue = "root.default";

class MappingWriter {
 public:
  explicit MappingWriter(Plan& plan) : plan_(plan), queues_(index_queues(plan.root)) {
    for (const auto& [path, queue] : queues_) by_name_.emplace(last_name(path), queue);
  }

  void write(const MappingRule& rule) {
    QueueMapping mapping = rule.mapping;
    const Acl& who = mapping.who;
    if (std::ranges::count(who.users, "*") + std::ranges::count(who.groups, "*") > 0) {
      plan_.report.dropped(rule.from, "a mapping for *, which matches nobody in YARN; %user does");
      return;
    }
    if (rule.sets_default) {
      set_default(rule);
      return;
    }
    if (!mapping.queue) {
      add_placement(plan_, mapping, rule.from);
      return;
    }
    if (mapping.queue == "%default") {
      mapping.queue = default_;
      mapping.otherwise = Otherwise::kReject;
    }
    // heddle's fallback is always the queue named default, so another takes a rule of its own.
    const bool falls_back = mapping.otherwise == Otherwise::kDefault && default_ != kUsualQueue;
    if (falls_back) mapping.otherwise = Otherwise::kNext;
    place(mapping, rule.from);
    if (!falls_back) return;
    mapping.queue = default_;
    mapping.otherwise = Otherwise::kReject;
    place(mapping, rule.from);
  }

 private:
  void set_default(const MappingRule& rule) {
    const QueueMapping& mapping = rule.mapping;
    if (mapping.who.users.empty() && mapping.who.groups.empty() && !mapping.job_name) {
      default_ = *mapping.queue;
    } else {
      plan_.report.dropped(rule.from,
                           "the default queue cannot change for some users only; give "
                           "them a last [[placement]] rule of their own");
    }
  }

  void place(QueueMapping mapping, const Setting& from) {
    const std::string path = whole_path(*mapping.queue);
    const bool is_fixed = path.find('%') == std::string::npos;
    const auto leaf = queues_.find(path);
    const Queue* const maker = maker_of(path);
    const bool is_sound = leaf == queues_.end() ? maker != nullptr : !leaf->second->is_parent;
    if (is_fixed && !is_sound && path != kUsualQueue) {
      plan_.report.refuse(
          from, quote(*mapping.queue) + " is a parent, or no queue, or the name of several",
          "map to a leaf by its whole path, or let its parent create queues");
      return;
    }
    if (!mapping.create && leaf == queues_.end() && maker != nullptr) {
      plan_.report.differs(from,
                           "its parent has on_demand, so a missing queue is made all the same");
    }
    const std::string_view parent = std::string_view(path).substr(0, path.rfind('.'));
    // Beneath a parent that is itself a variable, only on_demand can tell where YARN would create.
    mapping.create = mapping.create && leaf == queues_.end() && maker != nullptr;
    mapping.create_parent = mapping.create && maker->yarn_path != parent;
    mapping.queue = queue_pattern_for(path, queues_);
    if (mapping.queue) {
      add_placement(plan_, mapping, from);
    } else {
      plan_.report.dropped(from, compose("the mapping to {}: a name in it must be plain, or one "
                                         "whole variable",
                                         quote(path)));
    }
  }

  // The first name may be any queue's that no other has.
  [[nodiscard]] std::string whole_path(const std::string& written) const {
    const std::string first = written.substr(0, written.find('.'));
    if (first == kRootPath || first.starts_with('%')) return written;
    if (by_name_.count(first) != 1) return "root." + written;
    return by_name_.find(first)->second->yarn_path + written.substr(first.size());
  }

  // The parent or grandparent that creates queues, if the path names one.
  [[nodiscard]] const Queue* maker_of(std::string_view path) const {
    for (int level = 0; level < 2 && path.find('.') != std::string_view::npos; ++level) {
      path = path.substr(0, path.rfind('.'));
      const auto found = queues_.find(path);
      if (found != queues_.end()) return found->second->is_on_demand ? found->second : nullptr;
    }
    return nullptr;
  }

  Plan& plan_;
  QueueIndex queues_;
  std::multimap<std::string, const Queue*> by_name_;
  std::string default_{kUsualQueue};
};

}  // namespace

void import_mappings(Plan& plan) {
  const std::vector<MappingRule> rules = read_mapping_rules(plan);
  const auto overrides = read_boolean(
      CapacityKeys(plan.properties, {""}).take("queue-mappings-override.enable"), plan.report);
  if (rules.empty()) return;
  if (!value_or(overrides, false)) {
    add_placement(plan, {.queue = "%specified", .otherwise = Otherwise::kReject},
                  overrides ? overrides->from : Setting{});
  }
  MappingWriter writer(plan);
  for (const MappingRule& rule : rules) writer.write(rule);
}

}  // namespace heddle::importer
