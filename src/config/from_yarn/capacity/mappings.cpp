#include "config/from_yarn/capacity/mappings.h"

#include <algorithm>

#include <array>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/text.h"
#include "codec/fields.h"
#include "config/from_yarn/capacity/keys.h"
#include "config/from_yarn/files/values.h"

namespace heddle::importer {
namespace {

// One of the Capacity Scheduler's mappings, whichever way it was written.
struct MappingRule {
  QueueMapping mapping;       // Its queue is as YARN has it, and may be "%default".
  bool sets_default = false;  // It places nothing, but its queue is "%default" from here on.
  Setting from;
};

// The policies that take a parentQueue, and what each puts after it.
constexpr auto kPolicyPaths = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"user", "%user"},
    {"primaryGroup", "%primary_group"},
    {"secondaryGroup", "%secondary_group"},
    {"primaryGroupUser", "%primary_group.%user"},
    {"secondaryGroupUser", "%secondary_group.%user"},
    {"applicationName", "%application"},
});

void add_listed_rules(const Given& given, bool is_by_name, std::vector<MappingRule>& rules,
                      Report& report) {
  if (!given) return;
  for (const std::string& written : trimmed_list(given->value)) {
    const std::vector<std::string> parts = trimmed_list(written, ':');
    if (is_by_name ? parts.size() != 2
                   : parts.size() != 3 || (parts[0] != "u" && parts[0] != "g")) {
      report.refuse(*given, quote(written) + " is not a mapping",
                    is_by_name ? "write NAME:QUEUE" : "write u:USER:QUEUE or g:GROUP:QUEUE");
      return;
    }
    QueueMapping mapping{.queue = parts.back(), .create = true, .otherwise = Otherwise::kDefault};
    if (is_by_name) {
      if (parts[0] != "%application") mapping.job_name = parts[0];
    } else if (parts[0] == "g") {
      mapping.who.groups = {parts[1]};
    } else if (parts[1] != "%user") {
      mapping.who.users = {parts[1]};
    }
    rules.push_back({.mapping = std::move(mapping), .from = given->without_value()});
  }
}

struct JsonRule {
  std::string type;
  std::string matches;
  std::string policy;
  std::string parent;
  std::string custom;
  std::string value;
  std::string fallback = "skip";
  bool create = true;
};

Result<std::optional<std::string>> queue_of(const JsonRule& rule) {
  for (const auto& [policy, path] : kPolicyPaths) {
    if (rule.policy != policy) continue;
    return compose("{}{}{}", rule.parent, rule.parent.empty() ? "" : ".", path);
  }
  if (rule.policy == "reject") return std::nullopt;
  if (rule.policy == "specified") return std::string("%specified");
  if (rule.policy == "defaultQueue") return std::string("%default");
  if (rule.policy == "custom" && !rule.custom.empty()) return rule.custom;
  if (rule.policy == "setDefaultQueue" && !rule.value.empty()) return rule.value;
  return invalid(compose("the policy {} is unknown, or lacks its queue", quote(rule.policy)),
                 "write specified, user, primaryGroup, secondaryGroup, primaryGroupUser, "
                 "secondaryGroupUser, applicationName, defaultQueue, reject, custom with "
                 "customPlacement, or setDefaultQueue with value");
}

Result<MappingRule> as_mapping_rule(const Json& object) {
  JsonRule written;
  Fields fields(object);
  fields.read("type", written.type, as_name);
  fields.read("matches", written.matches, as_name);
  fields.read("policy", written.policy, as_name);
  fields.read("parentQueue", written.parent, as_bytes);
  fields.read("customPlacement", written.custom, as_bytes);
  fields.read("value", written.value, as_bytes);
  fields.read("fallbackResult", written.fallback, as_name);
  fields.read("create", written.create, [](const Json& value) -> Result<bool> {
    if (value == "true" || value == "false") return value == "true";
    return as_bool(value);
  });
  TRY(fields.finish());

  MappingRule rule{.mapping = {.queue = TRY(queue_of(written)), .create = written.create},
                   .sets_default = written.policy == "setDefaultQueue"};
  const std::string& matches = written.matches;
  if (written.type == "user" && !matches.empty()) {
    if (matches != "*") rule.mapping.who.users = {matches};
  } else if (written.type == "group" && !matches.empty() && matches != "*") {
    rule.mapping.who.groups = {matches};
  } else if (written.type == "application" && !matches.empty()) {
    if (matches != "%application") rule.mapping.job_name = matches;
  } else {
    return invalid("it does not say whom it is for",
                   "give a type of user, group or application, and matches; only users may be *");
  }
  if (written.fallback == "skip") return rule;
  if (written.fallback != "reject" && written.fallback != "placeDefault") {
    return invalid(quote(written.fallback) + " is no fallbackResult",
                   "write skip, reject or placeDefault");
  }
  rule.mapping.otherwise = written.fallback == "reject" ? Otherwise::kReject : Otherwise::kDefault;
  return rule;
}

Result<std::vector<MappingRule>> parse_json_rules(std::string_view text, const Setting& from) {
  const char* const remedy = R"(write {"rules": [{"type": "user", "matches": "*", ...}]})";
  const Result<Json> document = parse_json(text);
  if (!document) return invalid(document.error().cause, remedy);
  if (!document->contains("rules") || !document->at("rules").is_array()) {
    return invalid("it has no list of rules", remedy);
  }
  std::vector<MappingRule> rules;
  for (const Json& object : document->at("rules")) {
    const std::string which = compose("rule {}", rules.size() + 1);
    Result<MappingRule> rule = as_mapping_rule(object);
    if (!rule) return invalid(compose("in {}, {}", which, rule.error().cause), rule.error().remedy);
    rule->from = {from.file, from.line, compose("{}, {}", from.key, which)};
    rules.push_back(*std::move(rule));
  }
  return rules;
}

Result<std::string> read_rule_file(const Setting& setting) {
  const std::optional<std::string> path = local_path(trim(setting.value), setting.file);
  Result<std::string> content = read_named_file(path.value_or(setting.value));
  if (content) return content;
  return invalid(compose("{}: {}", content.error().place, content.error().cause),
                 "name a local file, or put the rules in mapping-rule-json");
}

std::vector<MappingRule> read_json_rules(const CapacityKeys& keys, Report& report) {
  const Given inside = keys.take("mapping-rule-json");
  const Given given = inside ? inside : keys.take("mapping-rule-json-file");
  if (!given) return {};
  const auto read = [&]() -> Result<std::vector<MappingRule>> {
    return parse_json_rules(inside ? inside->value : TRY(read_rule_file(*given)), *given);
  };
  Result<std::vector<MappingRule>> rules = read();
  if (rules) return *std::move(rules);
  report.refuse(*given, rules.error().cause, rules.error().remedy);
  return {};
}

std::vector<MappingRule> read_mapping_rules(Plan& plan) {
  const CapacityKeys keys(plan.properties, {""});
  const Given format = keys.take("mapping-rule-format");
  if (format && trim(format->value) == "json") return read_json_rules(keys, plan.report);
  if (format && trim(format->value) != "legacy") {
    plan.report.refuse(*format, quote(format->value) + " is no format", "write legacy or json");
  }
  std::vector<MappingRule> rules;
  add_listed_rules(keys.take("queue-mappings"), false, rules, plan.report);
  add_listed_rules(plan.properties.take("yarn.scheduler.queue-placement-rules.app-name"), true,
                   rules, plan.report);
  return rules;
}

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
