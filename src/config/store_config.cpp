#include "config/store_config.h"

#include "base/units.h"
#include "codec/fields.h"
#include "net/address.h"

namespace heddle {
namespace {

Result<std::vector<std::string>> as_endpoints(const Json& value) {
  std::vector<std::string> endpoints = TRY(as_name_set(value));
  for (const std::string& endpoint : endpoints) {
    if (parse_address(address_of_endpoint(endpoint))) continue;
    return invalid(quote(endpoint) + " is not an endpoint",
                   "write HOST:PORT, such as \"10.0.0.1:2379\", after http:// or https:// or not");
  }
  return endpoints;
}

Result<std::string> as_prefix(const Json& value) {
  std::string prefix = TRY(as_name(value));
  if (!prefix.ends_with('/')) return prefix;
  return invalid(quote(prefix) + " ends with a slash", "write it like \"/heddle\"");
}

// etcd counts leases in seconds, and by default grants none under 2.
Result<Duration> as_lease(const Json& value) {
  const Duration lease = TRY(as_duration(std::chrono::seconds(2))(value));
  if (lease % std::chrono::seconds(1) == Duration::zero() && lease <= std::chrono::hours(1)) {
    return lease;
  }
  return invalid(format_duration(lease) + " cannot be a lease",
                 "write whole seconds, from 2s to 1h");
}

Result<> check_etcd(const EtcdSettings& etcd) {
  if (etcd.endpoints.empty()) {
    return invalid("there is no endpoint", "add endpoints = [\"HOST:2379\"], or remove [etcd]");
  }
  if (etcd.cert_file.empty() != etcd.key_file.empty()) {
    return invalid("only one of cert_file and key_file is set", "set both, or neither");
  }
  const bool has_tls = !etcd.ca_file.empty();
  constexpr const char* kAddAuthority =
      "set ca_file to the authority that signed etcd's certificates";
  if (!has_tls && !etcd.cert_file.empty()) return invalid("cert_file needs TLS", kAddAuthority);
  for (const std::string& endpoint : etcd.endpoints) {
    if (!has_tls && endpoint.starts_with("https://")) {
      return invalid(quote(endpoint) + " needs TLS", kAddAuthority);
    }
    if (has_tls && endpoint.starts_with("http://")) {
      return invalid(quote(endpoint) + " has no TLS, but ca_file is set",
                     "write https://, or remove ca_file");
    }
  }
  return {};
}

}  // namespace

Result<EtcdSettings> as_etcd(const Json& table) {
  EtcdSettings etcd;
  Fields fields(table);
  fields.read("endpoints", etcd.endpoints, as_endpoints);
  fields.read("prefix", etcd.prefix, as_prefix);
  fields.read("lease", etcd.lease, as_lease);
  fields.read("compact", etcd.compact, as_bool);
  fields.read("ca_file", etcd.ca_file, as_absolute_path);
  fields.read("cert_file", etcd.cert_file, as_absolute_path);
  fields.read("key_file", etcd.key_file, as_absolute_path);
  TRY(fields.finish());
  TRY(check_etcd(etcd));
  return etcd;
}

Result<Retention> as_retention(const Json& table) {
  constexpr std::int64_t kNoLimitToSpeakOf = 1'000'000'000'000;
  Retention rule;
  Fields fields(table);
  fields.read("keep", rule.keep, as_duration(std::chrono::seconds(1)));
  fields.read("max_jobs", rule.max_jobs, as_integer(0, kNoLimitToSpeakOf));
  fields.read("max_attempts", rule.max_attempts, as_integer(0, kNoLimitToSpeakOf));
  fields.read("min_keep", rule.min_keep, as_duration(std::chrono::seconds(1)));
  fields.read("keep_audit", rule.keep_audit, as_duration(std::chrono::seconds(1)));
  fields.read("max_audit_entries", rule.max_audit_entries, as_integer(1, kNoLimitToSpeakOf));
  fields.read("keep_usage", rule.keep_usage, as_duration(std::chrono::days(1)));
  TRY(fields.finish());
  return rule;
}

}  // namespace heddle
