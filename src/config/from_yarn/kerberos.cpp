#include "config/from_yarn/kerberos.h"

#include <array>

#include "auth/principals/name_rules.h"
#include "base/text.h"
#include "config/from_yarn/access_lists.h"
#include "config/from_yarn/files/values.h"
#include "core/model/kerberos_settings.h"

namespace heddle::importer {
namespace {

// As hadoop-policy.xml names them, in the order of RpcService.
constexpr auto kPolicyNames = std::to_array<std::string_view>(
    {"applicationclient", "resourcemanager-administration", "applicationmaster",
     "containermanagement", "resourcetracker"});
static_assert(kPolicyNames.size() == names_of(RpcService{}).size());

Given take_filled(Plan& plan, std::string_view key) {
  Given given = plan.properties.take(key);
  return given && !trim(given->value).empty() ? given : std::nullopt;
}

void set_trimmed(Plan& plan, const char* key, const Given& given) {
  if (given) plan.kerberos.set(key, toml(trim(given->value)), *given);
}

void import_keys(Plan& plan, const Setting& turned_on) {
  const Given principal = take_filled(plan, "yarn.resourcemanager.principal");
  if (!principal) {
    plan.report.refuse(turned_on, "the site uses Kerberos, but no file has the manager's principal",
                       "add the yarn-site.xml that has yarn.resourcemanager.principal");
  }
  set_trimmed(plan, "principal", principal);
  const Given keytab = take_filled(plan, "yarn.resourcemanager.keytab");
  set_trimmed(plan, "keytab", keytab);
  if (!keytab) plan.kerberos.imply("keytab", toml("/etc/krb5.keytab"), "YARN's default");
  const Given of_filter = take_filled(plan, "hadoop.http.authentication.kerberos.keytab");
  const Given of_pages = take_filled(plan, "yarn.resourcemanager.webapp.spnego-keytab-file");
  set_trimmed(plan, "http_keytab", either(of_filter, of_pages));
  // Any HTTP/ principal of the keytab is taken.
  plan.properties.take("hadoop.http.authentication.kerberos.principal");
  plan.properties.take("yarn.resourcemanager.webapp.spnego-principal");
  set_trimmed(plan, "node_manager_principal", take_filled(plan, "yarn.nodemanager.principal"));

  const Given over_http = plan.properties.take("hadoop.http.authentication.type");
  if (!over_http || to_lower(trim(over_http->value)) != "kerberos") {
    plan.report.differs(over_http.value_or(turned_on),
                        "HTTP needs a ticket or a token too, whatever "
                        "hadoop.http.authentication.type says; `user.name` is not believed");
  }
}

void import_name_rules(Plan& plan) {
  if (const Given given = take_filled(plan, "hadoop.security.auth_to_local")) {
    if (const auto rules = split_name_rules(given->value)) {
      plan.kerberos.set("auth_to_local", toml(*rules), *given);
    } else {
      plan.report.refuse(*given, rules.error().cause, rules.error().remedy);
    }
  }
  const Given mechanism = take_filled(plan, "hadoop.security.auth_to_local.mechanism");
  if (mechanism && to_lower(trim(mechanism->value)) != "hadoop") {
    plan.report.differs(*mechanism,
                        "a user's name cannot have @ or /, so a principal that no rule shortens is "
                        "refused");
  }
}

void report_host_lists(Plan& plan, const std::string& stem) {
  for (const char* const ending : {".hosts", ".hosts.blocked"}) {
    const Given hosts = take_filled(plan, stem + ending);
    if (!hosts || (hosts->key.ends_with(".hosts") && trim(hosts->value) == "*")) continue;
    plan.report.dropped(*hosts,
                        "service ACLs name no machines, so any may call; use a firewall for that");
  }
}

// Empty if it lets everybody in.
Table service_acl_table(Plan& plan, const Given& allowed, const Given& blocked) {
  Table table;
  if (allowed) {
    const Acl acl = parse_acl(allowed->value, *allowed, plan.report);
    if (!is_everybody(acl)) table.set("allowed", toml(acl), *allowed);
  }
  if (blocked) {
    const Acl acl = parse_acl(blocked->value, *blocked, plan.report);
    if (acl != Acl{}) table.set("blocked", toml(acl), *blocked);
  }
  return table;
}

void import_service_acls(Plan& plan) {
  Properties& site = plan.properties;
  const auto checks = read_boolean(site.take("hadoop.security.authorization"), plan.report);
  if (!checks || !checks->value) return;
  if (site.names_under("security.").empty()) {
    plan.report.differs(checks->from,
                        "no file has service ACLs, so none is imported; add hadoop-policy.xml");
  }
  const std::string usual = "security.service.authorization.default";
  const Given usually_allowed = site.take(usual + ".acl");
  const Given usually_blocked = site.take(usual + ".acl.blocked");
  report_host_lists(plan, usual);
  for (std::size_t i = 0; i < kPolicyNames.size(); ++i) {
    const std::string stem = compose("security.{}.protocol", kPolicyNames.at(i));
    plan.service_acls.set(
        std::string(name_of(static_cast<RpcService>(i))),
        service_acl_table(plan, either(site.take(stem + ".acl"), usually_allowed),
                          either(site.take(stem + ".acl.blocked"), usually_blocked)));
    report_host_lists(plan, stem);
  }
}

}  // namespace

void import_kerberos(Plan& plan) {
  const Given method = take_filled(plan, "hadoop.security.authentication");
  if (!method || to_lower(trim(method->value)) == "simple") return;
  if (to_lower(trim(method->value)) != "kerberos") {
    plan.report.refuse(*method, quote(trim(method->value)) + " is no way to log in that heddle has",
                       "write simple or kerberos");
    return;
  }
  import_keys(plan, *method);
  if (const Given levels = take_filled(plan, "hadoop.rpc.protection")) {
    plan.kerberos.set("protection", toml(trimmed_list(to_lower(levels->value))), *levels);
  }
  import_name_rules(plan);
  for (const auto& [key, property] : {std::pair("token_renew_interval", "renew-interval"),
                                      std::pair("token_max_lifetime", "max-lifetime")}) {
    const Given given =
        plan.properties.take(compose("yarn.resourcemanager.delegation.token.{}", property));
    plan.kerberos.set(key, read_span(given, Duration(1), plan.report, std::chrono::seconds(1)));
  }
  import_service_acls(plan);
}

}  // namespace heddle::importer
