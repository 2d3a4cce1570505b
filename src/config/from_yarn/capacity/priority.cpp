#include "config/from_yarn/capacity/priority.h"

#include <algorithm>

#include "base/text.h"
#include "config/from_yarn/files/values.h"

namespace heddle::importer {
namespace {

void tell_if_uncapped(const Setting& setting, std::optional<std::int64_t> cluster_max,
                      Report& report) {
  if (cluster_max) return;
  report.differs(setting, compose("priorities count up to {}; YARN cuts them to "
                                  "yarn.cluster.max-application-priority, by default 0, and no "
                                  "yarn-site.xml was given",
                                  QueueRules{}.max_priority));
}

// "user=ann,bo group=ops max_priority=5 default_priority=4". Nothing if it is malformed.
std::optional<PriorityGrant> parse_grant(std::string entry, const Setting& from, Report& report) {
  std::ranges::replace(entry, '\n', ' ');
  std::vector<std::string> lists;
  std::optional<std::int64_t> most;
  PriorityGrant grant;
  for (const std::string& pair : trimmed_list(entry, ' ')) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) return std::nullopt;
    const std::string key = pair.substr(0, equals);
    const std::string value = pair.substr(equals + 1);
    if (key == "user" || key == "group") {
      if (key == "group" && lists.empty()) {
        report.differs(from,
                       "perhaps not what was meant: as in YARN, an entry's first list is "
                       "taken for users, even after group=");
      }
      lists.push_back(value);
    } else if (const auto number = parse_integer(value); number && key == "max_priority") {
      most = number;
    } else if (number && key == "default_priority") {
      grant.default_priority = number;
    } else {
      return std::nullopt;
    }
  }
  grant.who = parse_acl(join(lists, " "), from, report);
  if (!most || (grant.who.users.empty() && grant.who.groups.empty())) return std::nullopt;
  grant.max = *most;
  return grant;
}

std::string grant_text(const PriorityGrant& grant, std::int64_t cluster_max) {
  const std::int64_t most = std::clamp(grant.max, -kMaxPriority, cluster_max);
  Table table = acl_table(grant.who);
  table.imply("max", toml(most));
  if (grant.default_priority) {
    table.imply("default", toml(std::clamp(*grant.default_priority, -kMaxPriority, most)));
  }
  return table.as_value();
}

void import_priority_acl(Queue& leaf, const Setting& setting,
                         std::optional<std::int64_t> cluster_max, Checking checking,
                         Report& report) {
  std::vector<std::string> grants;
  for (const std::string& entry : trimmed_list(setting.value, ']')) {
    const std::size_t open = entry.find('[');
    const auto grant = open == std::string::npos
                           ? std::nullopt
                           : parse_grant(entry.substr(open + 1), setting, report);
    if (grant) {
      grants.push_back(grant_text(*grant, cluster_max.value_or(kMaxPriority)));
    } else {
      report.dropped(setting, compose("the entry {}; write it like [user=ann,bo group=ops "
                                      "max_priority=5 default_priority=4]",
                                      quote(entry)));
    }
  }
  if (grants.empty()) return;
  std::string value = toml_list(grants);
  if (checking == Checking::kOff) {
    leaf.keys.suggest("priority_acl", std::move(value), "YARN did not check it");
    report.dropped(setting,
                   "yarn.acl.enable is false, so YARN does not check it either; it is "
                   "there as a comment");
    return;
  }
  leaf.keys.set("priority_acl", std::move(value), setting);
  report.differs(setting,
                 "a user in no entry may have up to the default priority, where YARN, with "
                 "yarn.acl.enable, refuses the application");
  tell_if_uncapped(setting, cluster_max, report);
}

}  // namespace

std::optional<std::int64_t> import_max_priority(Plan& plan) {
  auto most = read_count(plan.properties.take("yarn.cluster.max-application-priority"), plan.report,
                         -kMaxPriority, kMaxPriority);
  if (!most && plan.has_site) most.emplace();
  plan.cluster.set("max_priority", most);
  return most ? std::optional(most->value) : std::nullopt;
}

void import_priorities(Plan& plan, Queue& leaf, const CapacityKeys& keys,
                       std::optional<std::int64_t> cluster_max, Checking checking) {
  auto usual = read_count(keys.take("default-application-priority"), plan.report, -kMaxPriority,
                          kMaxPriority);
  if (usual && usual->value > 0) tell_if_uncapped(usual->from, cluster_max, plan.report);
  if (usual && cluster_max && usual->value > *cluster_max) {
    usual->value = *cluster_max;
    plan.report.differs(usual->from,
                        "it is lowered to yarn.cluster.max-application-priority, as "
                        "YARN does; raise max_priority under [cluster]");
  }
  leaf.keys.set("default_priority", usual);
  const Given acl = keys.take("acl_application_max_priority");
  if (acl && trim(acl->value) != "*") {
    import_priority_acl(leaf, *acl, cluster_max, checking, plan.report);
  }
}

}  // namespace heddle::importer
