#include "config/kerberos_config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "auth/principals/name_rules.h"
#include "auth/principals/principal.h"
#include "base/text.h"
#include "codec/fields.h"
#include "config/acl_reader.h"

namespace heddle {
namespace {

Result<std::vector<RpcProtection>> as_protection(const Json& value) {
  if (!value.is_array()) return std::vector{TRY(as_choice<RpcProtection>(value))};
  if (value.empty()) return invalid("no level is listed", R"(write it like "privacy")");
  return parse_each(value, as_choice<RpcProtection>);
}

Result<std::string> as_service_principal(const Json& value) {
  const Principal principal = TRY(parse_principal(TRY(as_name(value))));
  if (!principal.host.empty()) return principal.text();
  return invalid("Hadoop's clients need a host in a service's principal",
                 R"(write it like "rm/_HOST@EXAMPLE.COM")");
}

// A list of rules, or one text with all of them, as Hadoop has it.
Result<std::vector<std::string>> as_name_rules(const Json& value) {
  const std::string text =
      value.is_array() ? join(TRY(parse_each(value, as_bytes)), "\n") : TRY(as_bytes(value));
  std::vector<std::string> rules = TRY(split_name_rules(text));
  if (rules.empty()) return invalid("without a rule nobody can log in", R"(write ["DEFAULT"])");
  TRY(NameRules::parse(rules, ""));
  return rules;
}

Result<ServiceAcl> as_service_acl(const Json& table) {
  ServiceAcl acl;
  Fields fields(table);
  fields.read("allowed", acl.allowed, as_acl);
  fields.read("blocked", acl.blocked, as_acl);
  TRY(fields.finish());
  return acl;
}

Result<std::map<RpcService, ServiceAcl>> as_service_acls(const Json& table) {
  std::map<RpcService, ServiceAcl> acls;
  Fields fields(table);
  constexpr auto kNames = names_of(RpcService{});
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    std::optional<ServiceAcl> acl;
    fields.read(kNames[i], acl, as_service_acl);
    if (acl) acls[static_cast<RpcService>(i)] = *std::move(acl);
  }
  TRY(fields.finish());
  return acls;
}

}  // namespace

Result<KerberosSettings> as_kerberos(const Json& table) {
  KerberosSettings kerberos;
  Fields fields(table);
  fields.read("principal", kerberos.principal, as_service_principal);
  fields.read("keytab", kerberos.keytab, as_absolute_path);
  kerberos.http_keytab = kerberos.keytab;
  fields.read("http_keytab", kerberos.http_keytab, as_absolute_path);
  fields.read("node_manager_principal", kerberos.node_manager_principal, as_service_principal);
  fields.read("protection", kerberos.protection, as_protection);
  fields.read("auth_to_local", kerberos.auth_to_local, as_name_rules);
  fields.read("service_acls", kerberos.service_acls, as_service_acls);
  const Parser<Duration> as_period = as_duration(std::chrono::seconds(1));
  fields.read("token_renew_interval", kerberos.token_renew_interval, as_period);
  fields.read("token_max_lifetime", kerberos.token_max_lifetime, as_period);
  fields.read("token_services", kerberos.token_services, as_names);
  fields.read("token_keep_time", kerberos.token_keep_time, as_period);
  TRY(fields.finish());
  if (!kerberos.principal.empty() && !kerberos.keytab.empty()) return kerberos;
  return invalid("Kerberos needs the manager's principal and its keytab",
                 R"(add principal = "rm/_HOST@EXAMPLE.COM" and keytab = "/etc/heddle/rm.keytab")");
}

std::vector<std::string> warn_of_kerberos(const DaemonConfig& config) {
  std::vector<std::string> warnings;
  if (!config.kerberos) return warnings;
  if (!config.yarn.trusted_networks.empty()) {
    warnings.emplace_back(
        "trusted_networks under [yarn] has no effect, since with Kerberos no claimed name is "
        "believed; remove it");
  }
  if (config.yarn.open_rest) {
    warnings.emplace_back(
        "open_rest under [yarn] has no effect, since with Kerberos every read needs a ticket or a "
        "token; remove it");
  }
  if (config.yarn.rest_port &&
      std::ranges::count(config.kerberos->protection, RpcProtection::kAuthentication) == 0) {
    warnings.emplace_back(
        "rest_port under [yarn] is plain HTTP, which lacks the protection that [kerberos] asks of "
        "RPC; remove it, and have tools use HTTPS");
  }
  return warnings;
}

}  // namespace heddle
