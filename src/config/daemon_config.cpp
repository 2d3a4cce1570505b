#include "config/daemon_config.h"

#include <nlohmann/json.hpp>

#include "codec/fields.h"
#include "config/cluster_config.h"
#include "config/kerberos_config.h"
#include "config/log_aggregation_config.h"
#include "config/market_config.h"
#include "config/proxy_user_reader.h"
#include "config/toml_file.h"
#include "core/model/partition_warnings.h"
#include "os/files.h"
#include "os/sockets.h"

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

// etcd holds the authority's key, so whoever listens in could run anything on every node.
Result<> check_etcd_is_private(const EtcdSettings& etcd) {
  if (!etcd.ca_file.empty()) return {};
  for (const std::string& endpoint : etcd.endpoints) {
    if (is_loopback(parse_address(address_of_endpoint(endpoint)).value_or(Address()).host)) {
      continue;
    }
    return invalid(
        quote(endpoint) + " is not on loopback, and would get the cluster's keys in plain text",
        "set ca_file to use TLS, or allow_plain_text = true if nobody can listen in on the way");
  }
  return {};
}

Result<std::string> as_host(const Json& value) {
  std::string host = TRY(as_name(value));
  if (is_host(host)) return host;
  return invalid(quote(host) + " is not a host", "write a name or an IP address, with no port");
}

Result<std::vector<std::string>> as_hosts(const Json& value) {
  constexpr std::size_t kMostHosts = 16;  // Every token carries them.
  if (!value.is_array() || value.size() > kMostHosts) {
    return mismatch(value, compose("a list of at most {} hosts", kMostHosts),
                    R"(write it like ["head1", "10.0.0.2"])");
  }
  return parse_each(value, as_host);
}

Result<Duration> as_authority_lifetime(const Json& value) {
  const Duration lifetime = TRY(as_duration(std::chrono::seconds(10))(value));
  if (lifetime <= std::chrono::years(50)) return lifetime;
  return invalid(format_duration(lifetime) + " is over 50 years",
                 "write a shorter time, such as \"1825d\"");
}

Result<LocalConfig> as_local(const Json& table) {
  LocalConfig local;
  Fields fields(table);
  fields.read("name", local.name, as_name);
  fields.read("cores", local.millicores, as_millicores);
  fields.read("memory", local.memory_mib, as_memory_mib);
  fields.read("reserve_memory", local.reserve_memory_bytes, as_size(0));
  fields.read("max_tasks", local.max_tasks, as_integer(1, 100'000));
  fields.read("max_processes", local.max_processes, as_integer(1, 4'194'304));
  fields.read("max_log_size", local.max_log_bytes, as_size(4 * kKiB));
  fields.read("max_total_log_size", local.max_total_log_bytes, as_size(64 * kKiB));
  fields.read("cgroups", local.cgroups, as_bool);
  fields.read("temp_dir", local.temp_dir, as_absolute_path);
  fields.read("private_shm", local.private_shm, as_bool);
  fields.read("resources", local.resources, as_named_resources);
  fields.read("labels", local.labels, as_name_set);
  fields.read("rack", local.rack, as_name);
  fields.read("zone", local.zone, as_name);
  fields.read("detect_gpus", local.detect_gpus, as_bool);
  fields.read("address", local.address, as_host);
  fields.read("health_script", local.health_script, as_command);
  fields.read("health_interval", local.health_interval, as_duration(Duration(100)));
  fields.read("min_free_disk", local.min_free_disk_bytes, as_size(0));
  TRY(fields.finish());
  return local;
}

Result<ManagerConfig> as_manager(const Json& table) {
  ManagerConfig manager;
  Fields fields(table);
  fields.read("listen", manager.listen, as_host);
  fields.read("address", manager.address, as_host);
  fields.read("port", manager.port, as_integer(1, 65535));
  fields.read("https_port", manager.https_port, as_integer(1, 65535));
  fields.read("certificate_lifetime", manager.certificate_lifetime,
              as_duration(std::chrono::seconds(4)));
  fields.read("authority_lifetime", manager.authority_lifetime, as_authority_lifetime);
  fields.read("names", manager.names, as_hosts);
  TRY(fields.finish());
  return manager;
}

Result<TopologySettings> as_topology(const Json& table) {
  TopologySettings topology;
  Fields fields(table);
  fields.read("script", topology.script, as_absolute_path);
  fields.read("table", topology.table, as_absolute_path);
  if (!topology.script.empty() && !topology.table.empty()) {
    fields.refuse("table", {.cause = "racks come from a script or from a table, not from both",
                            .remedy = "remove one of the two"});
  }
  TRY(fields.finish());
  return topology;
}

Result<std::int64_t> as_http_port(const Json& table) {
  std::int64_t port = DaemonConfig{}.http_port;
  Fields fields(table);
  fields.read("port", port, as_integer(1, 65535));
  TRY(fields.finish());
  return port;
}

constexpr std::size_t kMostExtraPorts = 8;

Result<std::vector<Subnet>> as_subnets(const Json& value) {
  const std::vector<std::string> written = TRY(as_name_set(value));
  std::vector<Subnet> subnets;
  subnets.reserve(written.size());
  for (const std::string& one : written) subnets.push_back(TRY(parse_subnet(one)));
  return subnets;
}

Result<std::vector<std::int64_t>> as_ports(const Json& value) {
  if (!value.is_array() || value.size() > kMostExtraPorts) {
    return mismatch(value, compose("a list of at most {} ports", kMostExtraPorts),
                    "write it like [8030, 8033]");
  }
  std::vector<std::int64_t> ports;
  for (const Json& item : value) {
    const std::int64_t port = TRY(as_integer(1, 65535)(item));
    if (std::ranges::count(ports, port) == 0) ports.push_back(port);
  }
  return ports;
}

Result<std::vector<std::string>> as_web_addresses(const Json& value) {
  std::vector<std::string> urls = TRY(as_name_set(value));
  for (const std::string& url : urls) {
    if (url.starts_with("http://") || url.starts_with("https://")) continue;
    return invalid(quote(url) + " is not an HTTP URL", "write it like \"http://namenode:9870\"");
  }
  return urls;
}

Result<std::map<std::string, std::vector<std::string>>> as_webhdfs(const Json& value) {
  if (!value.is_object()) {
    return mismatch(value, "a table", R"(write it like { "nn:8020" = "http://nn:9870" })");
  }
  std::map<std::string, std::vector<std::string>> servers;
  for (const auto& [authority, urls] : value.get_ref<const Json::object_t&>()) {
    servers[authority] = TRY(inside(authority, as_web_addresses(urls)));
  }
  return servers;
}

// The table [yarn].
Result<YarnConfig> as_yarn(const Json& table) {
  YarnConfig yarn;
  Fields fields(table);
  fields.read("port", yarn.port, as_integer(1, 65535));
  fields.read("extra_ports", yarn.extra_ports, as_ports);
  fields.read("node_port", yarn.node_port, as_integer(1, 65535));
  fields.read("open_rest", yarn.open_rest, as_bool);
  fields.read("rest_port", yarn.rest_port, as_integer(1, 65535));
  fields.read("rest_hosts", yarn.rest_hosts, as_name_set);
  fields.read("rest_scheduler", yarn.rest_scheduler, as_choice<RestScheduler>);
  fields.read("proxy_users", yarn.proxy_users, as_proxy_users);
  fields.read("system_users", yarn.system_users, as_name_set);
  fields.read("trusted_networks", yarn.trusted_networks, as_subnets);
  fields.read("node_manager_types", yarn.node_manager_types, as_names);
  fields.read("local_dirs", yarn.local_dirs, as_local_dirs);
  fields.read("services", yarn.services, as_services);
  fields.read("sidecar", yarn.sidecar, as_sidecar);
  fields.read("hadoop_command", yarn.hadoop_command, as_command);
  fields.read("webhdfs", yarn.webhdfs, as_webhdfs);
  fields.read("cache_size", yarn.cache_bytes, as_size(0));
  fields.read("max_attempts", yarn.max_attempts, as_integer(1, 10'000));
  fields.read("global_max_attempts", yarn.global_max_attempts, as_integer(1, 10'000));
  fields.read("master_timeout", yarn.master_timeout, as_duration(Duration(1)));
  fields.read("container_timeout", yarn.container_timeout, as_duration(Duration(1)));
  TRY(fields.finish());
  std::erase(yarn.extra_ports, yarn.port);
  return yarn;
}

Result<> fit_to_kerberos(DaemonConfig& config) {
  // The sidecar's classpath need not have the site's core-site.xml.
  for (auto& [name, service] : config.yarn.services) {
    service.settings.try_emplace("hadoop.security.authentication", "kerberos");
  }
  const std::string& folder = config.log_aggregation.folder;
  const std::string scheme = folder.substr(0, folder.find(':'));
  const bool is_on_hdfs =
      !folder.starts_with('/') && (scheme.ends_with("hdfs") || scheme == "viewfs");
  if (!config.log_aggregation.plain_jobs || !is_on_hdfs) return {};
  return fail({.place = "log_aggregation.plain_jobs",
               .cause = "a plain job has no token with which to write its logs to a secure HDFS",
               .remedy = "remove the key, or name a folder that all nodes mount"});
}

std::optional<KerberosSettings> fixed_part_of(std::optional<KerberosSettings> kerberos) {
  if (kerberos) kerberos->service_acls.clear();
  return kerberos;
}

}  // namespace

Result<DaemonConfig> read_daemon_config(const Json& document) {
  DaemonConfig config;
  Fields fields(document);
  fields.read("local", config.local, as_local);
  fields.read("manager", config.manager, as_manager);
  fields.read("etcd", config.etcd, as_etcd);
  fields.read("kerberos", config.kerberos, as_kerberos);
  fields.read("history", config.history, as_retention);
  fields.read("log_aggregation", config.log_aggregation, as_log_aggregation);
  fields.read("topology", config.topology, as_topology);
  fields.read("yarn", config.yarn, as_yarn);
  fields.read("http", config.http_port, as_http_port);
  fields.take("cluster");
  fields.take("queue");
  fields.take("market");
  fields.take("placement");
  TRY(fields.finish());
  if (config.kerberos) TRY(fit_to_kerberos(config));
  if (config.yarn.rest_port && !config.yarn.open_rest && !config.kerberos) {
    return fail({.place = "yarn.rest_port",
                 .cause = "this port takes no token, so it would serve nothing",
                 .remedy = "set open_rest = true as well, or use Kerberos, or HTTPS with a token"});
  }
  config.cluster = TRY(read_cluster(document));
  close_market_queues(config.cluster);

  const NodeSpec own_node{.resources = config.local.resources};
  TRY(inside("local.resources", check_resource_count(config.cluster, {own_node})));
  return config;
}

Result<DaemonConfig> parse_daemon_config(std::string_view content, const std::string& path) {
  const TomlFile file = TRY(parse_toml(content, path, kMaxConfigBytes));
  Result<DaemonConfig> config = read_daemon_config(file.document);
  if (!config) return fail(file.locate(config.error()));
  TRY(load_market_files(config->cluster, path));
  return config;
}

Result<DaemonConfig> load_daemon_config(const std::string& path) {
  return parse_daemon_config(TRY(read_file(path, kMaxConfigBytes + 1)), path);
}

std::vector<std::string> warn_of_config(const DaemonConfig& config) {
  std::vector<std::string> warnings = warn_of_market(config.cluster);
  std::ranges::move(warn_of_kerberos(config), std::back_inserter(warnings));
  std::set<std::string> told;
  for (const QueueSpec& queue : config.cluster.queues) {
    for (const std::string& name : named_resources_of(queue)) {
      if (config.local.resources.contains(name) || !told.insert(name).second) continue;
      warnings.push_back(compose(
          "queue {} names the resource {}, which no node has; check the spelling, or add it to "
          "resources under [local]",
          quote(queue.path), quote(name)));
    }
  }
  const NodeSpec local{.resources = config.local.resources, .labels = config.local.labels};
  std::ranges::move(warn_of_partitions(config.cluster, {local}), std::back_inserter(warnings));
  return warnings;
}

Result<> check_reloadable(const DaemonConfig& running, const DaemonConfig& wanted) {
  std::vector<std::string_view> changed;
  const auto compare = [&](std::string_view key, const auto& was, const auto& is) {
    if (was != is) changed.push_back(key);
  };
  compare("local.name", running.local.name, wanted.local.name);
  compare("local.max_processes", running.local.max_processes, wanted.local.max_processes);
  compare("local.max_log_size", running.local.max_log_bytes, wanted.local.max_log_bytes);
  compare("local.max_total_log_size", running.local.max_total_log_bytes,
          wanted.local.max_total_log_bytes);
  compare("local.cgroups", running.local.cgroups, wanted.local.cgroups);
  compare("local.temp_dir", running.local.temp_dir, wanted.local.temp_dir);
  compare("local.private_shm", running.local.private_shm, wanted.local.private_shm);
  compare("local.detect_gpus", running.local.detect_gpus, wanted.local.detect_gpus);
  compare("local.address", running.local.address, wanted.local.address);
  compare("cluster.node_timeout", running.cluster.node_timeout, wanted.cluster.node_timeout);
  compare("[manager]", running.manager, wanted.manager);
  compare("[log_aggregation]", running.log_aggregation, wanted.log_aggregation);
  compare("[kerberos], but for its service_acls,", fixed_part_of(running.kerberos),
          fixed_part_of(wanted.kerberos));
  compare("[etcd]", running.etcd, wanted.etcd);
  compare("yarn.node_port", running.yarn.node_port, wanted.yarn.node_port);
  compare("yarn.extra_ports", running.yarn.extra_ports, wanted.yarn.extra_ports);
  compare("yarn.open_rest", running.yarn.open_rest, wanted.yarn.open_rest);
  compare("yarn.rest_port", running.yarn.rest_port, wanted.yarn.rest_port);
  compare("yarn.node_manager_types", running.yarn.node_manager_types,
          wanted.yarn.node_manager_types);
  compare("yarn.local_dirs", running.yarn.local_dirs, wanted.yarn.local_dirs);
  compare("[yarn.services]", running.yarn.services, wanted.yarn.services);
  compare("[yarn.sidecar]", running.yarn.sidecar, wanted.yarn.sidecar);
  compare("yarn.hadoop_command", running.yarn.hadoop_command, wanted.yarn.hadoop_command);
  compare("yarn.webhdfs", running.yarn.webhdfs, wanted.yarn.webhdfs);
  compare("yarn.port", running.yarn.port, wanted.yarn.port);
  compare("yarn.proxy_users", running.yarn.proxy_users, wanted.yarn.proxy_users);
  compare("yarn.system_users", running.yarn.system_users, wanted.yarn.system_users);
  compare("yarn.trusted_networks", running.yarn.trusted_networks, wanted.yarn.trusted_networks);
  compare("yarn.cache_size", running.yarn.cache_bytes, wanted.yarn.cache_bytes);
  compare("yarn.max_attempts", running.yarn.max_attempts, wanted.yarn.max_attempts);
  compare("yarn.global_max_attempts", running.yarn.global_max_attempts,
          wanted.yarn.global_max_attempts);
  compare("yarn.master_timeout", running.yarn.master_timeout, wanted.yarn.master_timeout);
  compare("yarn.container_timeout", running.yarn.container_timeout, wanted.yarn.container_timeout);
  compare("http.port", running.http_port, wanted.http_port);
  if (changed.empty()) return {};
  return conflict(join(changed, " and ") + " cannot change while the daemon runs",
                  "undo that change, or restart the daemon");
}

Result<EtcdSettings> as_etcd(const Json& table) {
  EtcdSettings etcd;
  bool allows_plain_text = false;
  Fields fields(table);
  fields.read("endpoints", etcd.endpoints, as_endpoints);
  fields.read("prefix", etcd.prefix, as_prefix);
  fields.read("lease", etcd.lease, as_lease);
  fields.read("compact", etcd.compact, as_bool);
  fields.read("allow_plain_text", allows_plain_text, as_bool);
  fields.read("ca_file", etcd.ca_file, as_absolute_path);
  fields.read("cert_file", etcd.cert_file, as_absolute_path);
  fields.read("key_file", etcd.key_file, as_absolute_path);
  TRY(fields.finish());
  TRY(check_etcd(etcd));
  if (!allows_plain_text) TRY(check_etcd_is_private(etcd));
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
