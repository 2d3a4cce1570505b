#include "config/from_yarn/fair/placement.h"

#include <algorithm>

#include "base/text.h"
#include "config/from_yarn/files/values.h"
#include "core/model/queue_tree.h"

namespace heddle::importer {
namespace {

std::string attribute_or(const Element& element, std::string_view key, std::string_view otherwise) {
  const std::string* const value = element.attribute(key);
  return std::string(value == nullptr || trim(*value).empty() ? otherwise : trim(*value));
}

std::optional<std::string> target_of(const Element& rule, std::string_view name) {
  if (name == "specified") return "%specified";
  if (name == "user" || name == "nestedUserQueue") return "%user";
  if (name == "primaryGroup") return "%primary_group";
  if (name == "secondaryGroupExistingQueue") return "%secondary_group";
  if (name != "default") return std::nullopt;
  const std::string queue = attribute_or(rule, "queue", "default");
  return queue == kRootPath ? queue : compose("root.{}", without_root(queue));
}

// YARN's rule for secondary groups tries all of the user's, where %secondary_group skips the first.
void add_for_primary_group(Plan& plan, QueueMapping mapping, const Setting& from) {
  constexpr std::string_view kSecondary = "%secondary_group";
  const std::size_t at = mapping.queue ? mapping.queue->find(kSecondary) : std::string::npos;
  if (at == std::string::npos) return;
  mapping.queue->replace(at, kSecondary.size(), "%primary_group");
  add_placement(plan, mapping, from);
  plan.report.differs(from,
                      "the primary group is tried first, as in Hadoop 3.4; for Hadoop 2's way, "
                      "remove the [[placement]] with %primary_group that cites this line");
}

}  // namespace

FairPlacement::FairPlacement(Plan& plan, const Allocations& allocations) {
  const auto by_user =
      read_boolean(plan.properties.take("yarn.scheduler.fair.user-as-default-queue"), plan.report);
  const auto undeclared =
      read_boolean(plan.properties.take("yarn.scheduler.fair.allow-undeclared-pools"), plan.report);
  if (allocations.policy != nullptr) {
    read_policy(*allocations.policy, allocations.policy_file, plan.report);
  }
  if (!rules_.empty()) {
    for (const auto& unused : {by_user, undeclared}) {
      if (unused) plan.report.dropped(unused->from, "<queuePlacementPolicy> decides, in YARN too");
    }
    return;
  }
  const bool create = value_or(undeclared, true);
  rules_.push_back({{.queue = "%specified", .create = create, .create_parent = create},
                    undeclared ? undeclared->from : Setting{}});
  const Setting from = by_user ? by_user->from : Setting{};
  if (value_or(by_user, true)) rules_.push_back({{.queue = "%user", .create = create}, from});
  if (!value_or(by_user, true) || !create) {
    rules_.push_back({{.queue = "root.default", .create = true}, from});
  }
}

bool FairPlacement::makes_queues() const {
  return std::ranges::any_of(rules_, [](const Rule& rule) { return rule.mapping.create; });
}

bool FairPlacement::makes_parents() const {
  return std::ranges::any_of(
      rules_, [](const Rule& rule) { return rule.mapping.create && rule.mapping.create_parent; });
}

void FairPlacement::write(Plan& plan) const {
  const QueueIndex queues = index_queues(plan.root);
  for (const Rule& rule : rules_) {
    QueueMapping mapping = rule.mapping;
    if (mapping.queue) {
      if (queues.contains(*mapping.queue)) mapping.create = false;
      mapping.queue = queue_pattern_for(*mapping.queue, queues);
      if (!mapping.queue) {
        plan.report.dropped(rule.from, quote(*rule.mapping.queue) + " cannot be a leaf's path");
        continue;
      }
    }
    add_for_primary_group(plan, mapping, rule.from);
    add_placement(plan, mapping, rule.from);
  }
}

FairPlacement::Rule FairPlacement::read_rule(const Element& element, const std::string& file,
                                             bool is_nested, Report& report) {
  const std::string name = attribute_or(element, "name", "");
  Rule rule{.mapping = {.queue = target_of(element, name)},
            .from = {file, element.line, "rule " + quote(name)},
            .name = name,
            .is_terminal = true};
  drop_attributes(element, file, {"name", "create", name == "default" ? "queue" : "name"}, report);
  const bool needs_parent = name == "nestedUserQueue";
  if ((!rule.mapping.queue && name != "reject") ||
      (is_nested && (needs_parent || name == "reject"))) {
    report.refuse(rule.from, "there is no such rule, or it cannot stand inside another",
                  "write specified, user, primaryGroup, secondaryGroupExistingQueue, "
                  "nestedUserQueue, default or reject");
  }
  if (!rule.mapping.queue) return rule;

  const bool create = to_lower(attribute_or(element, "create", "true")) == "true" &&
                      name != "secondaryGroupExistingQueue";
  rule.mapping.create = create;
  rule.mapping.create_parent =
      name == "specified" ||
      (name == "default" && std::ranges::count(*rule.mapping.queue, '.') > 1);
  rule.is_terminal = create && name != "specified";
  const bool takes_parent = !is_nested && name != "specified" && name != "default";
  const bool nests = needs_parent || (takes_parent && !element.children.empty());
  if (element.children.size() != (nests ? 1 : 0)) {
    report.refuse(rule.from,
                  compose("it has {} inside it", counted(std::ssize(element.children), "rule")),
                  "put one <rule> inside nestedUserQueue, for the parent; user, primaryGroup and "
                  "secondaryGroupExistingQueue may have one, and others none");
  } else if (nests) {
    const Rule parent = read_rule(element.children[0], file, true, report);
    rule.mapping.queue = compose("{}.{}", parent.mapping.queue.value_or(""), *rule.mapping.queue);
    rule.mapping.create_parent = parent.mapping.create;
    rule.is_terminal = create && parent.is_terminal;
  }
  return rule;
}

void FairPlacement::read_policy(const Element& policy, const std::string& file, Report& report) {
  for (const Element& element : policy.children) {
    if (element.name != "rule") {
      report.dropped({file, element.line, element.name}, "a placement policy holds only <rule>");
      continue;
    }
    Rule rule = read_rule(element, file, false, report);
    // Sites have rules after a nested one that cannot pass, so some releases must take them.
    if (!rules_.empty() && rules_.back().is_terminal && rules_.back().name != "nestedUserQueue") {
      report.refuse(rule.from,
                    compose("it is never reached, since the rule of line {} cannot pass",
                            rules_.back().from.line),
                    R"(remove it, or give that rule create="false")");
    }
    rules_.push_back(std::move(rule));
  }
  if (rules_.empty() || rules_.back().is_terminal) return;
  // Hadoop 2 lets a default rule end the policy whatever its create, and then refuses the job.
  if (rules_.back().name == "default") {
    rules_.back().mapping.otherwise = Otherwise::kReject;
  } else {
    report.refuse(rules_.back().from, "the last rule may pass, and leave an application no queue",
                  R"(add <rule name="default"/> or <rule name="reject"/> after it)");
  }
}

}  // namespace heddle::importer
