#include "config/from_yarn/site.h"

#include <algorithm>

#include "base/text.h"
#include "config/from_yarn/files/resource_text.h"
#include "config/from_yarn/files/values.h"
#include "config/from_yarn/site_addresses.h"

namespace heddle::importer {
namespace {

void import_timeouts(Plan& plan) {
  Properties& site = plan.properties;
  const auto span = [&](const char* key, Duration least) {
    return read_span(site.take(key), Duration(1), plan.report, least);
  };
  plan.yarn.set("max_attempts", read_count(site.take("yarn.resourcemanager.am.max-attempts"),
                                           plan.report, 1, 10'000));
  plan.yarn.set("master_timeout", span("yarn.am.liveness-monitor.expiry-interval-ms", Duration(1)));
  plan.yarn.set(
      "container_timeout",
      span("yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", Duration(1)));
  plan.cluster.set("node_timeout",
                   span("yarn.nm.liveness-monitor.expiry-interval-ms", std::chrono::seconds(1)));
  plan.history.set("max_jobs",
                   read_count(site.take("yarn.resourcemanager.max-completed-applications"),
                              plan.report, 1, 100'000'000));
}

// For `heddle up` and agents. To YARN, -1 means the machine's own size, which is our default.
void import_node_size(Plan& plan) {
  const auto size = [&](const char* key, std::int64_t most) {
    auto amount = read_count(plan.properties.take(key), plan.report, -1, most);
    if (amount && amount->value == 0) plan.report.dropped(amount->from, "a node cannot have none");
    return amount && amount->value > 0 ? amount : std::nullopt;
  };
  if (const auto memory = size("yarn.nodemanager.resource.memory-mb", 1'000'000'000)) {
    plan.local.set("memory", toml_size(static_cast<double>(memory->value)), memory->from);
  }
  plan.local.set("cores", size("yarn.nodemanager.resource.cpu-vcores", 1'000'000));
}

struct ProxyRights {
  bool is_for_anyone = false;
  bool has_hosts = false;
  std::vector<Setting> settings;
};

std::map<std::string, ProxyRights> take_proxy_rights(Plan& plan) {
  std::map<std::string, ProxyRights> users;
  for (const char* const prefix : {"hadoop.proxyuser.", "yarn.resourcemanager.proxyuser."}) {
    std::map<std::string, ProxyRights> found;
    for (const std::string& rest : plan.properties.names_under(prefix)) {
      const std::string_view kind = last_name(rest);
      if (kind == rest || (kind != "hosts" && kind != "users" && kind != "groups")) continue;
      const Given given = plan.properties.take(prefix + rest);
      if (!given) continue;
      ProxyRights& rights = found[rest.substr(0, rest.rfind('.'))];
      rights.has_hosts = rights.has_hosts || kind == "hosts";
      rights.is_for_anyone = rights.is_for_anyone || (kind != "hosts" && trim(given->value) == "*");
      rights.settings.push_back(*given);
    }
    for (auto& [user, rights] : found) {
      for (const Setting& earlier : users[user].settings) {
        plan.report.dropped(earlier, "yarn.resourcemanager.proxyuser has this user too, and wins");
      }
      users[user] = std::move(rights);
    }
  }
  return users;
}

// One of heddle's may act as anyone but root, so one whom Hadoop holds to some is left out.
void import_proxy_users(Plan& plan) {
  Read<std::vector<std::string>> kept;
  for (const auto& [user, rights] : take_proxy_rights(plan)) {
    const bool is_kept = rights.is_for_anyone && rights.has_hosts;
    if (is_kept) kept.value.push_back(user);
    for (const Setting& setting : rights.settings) {
      if (!is_kept) {
        plan.report.dropped(setting,
                            "one of proxy_users may act as anyone but root, which is more "
                            "than Hadoop lets this one; add it under [yarn] if you accept that");
        continue;
      }
      kept.from = setting;
      if (!setting.key.ends_with(".hosts")) continue;
      plan.report.differs(setting,
                          "hosts are not checked for each proxy user: all may call from the "
                          "manager's machine, and from trusted_networks");
    }
  }
  if (!kept.value.empty()) plan.yarn.set("proxy_users", std::optional(kept));
}

// The NameNodes' web addresses, through which agents fetch hdfs:// resources.
void import_webhdfs(Plan& plan) {
  constexpr std::string_view kScheme = "hdfs://";
  const std::string key = "dfs.namenode.http-address";
  Properties& site = plan.properties;
  std::map<std::string, Read<std::vector<std::string>>> servers;
  const auto add = [&](const std::string& authority, const Given& address) {
    if (!address) return;
    std::string host_and_port(trim(address->value));
    if (host_and_port.starts_with("0.0.0.0:")) {
      host_and_port.replace(0, host_and_port.find(':'), authority.substr(0, authority.find(':')));
    }
    servers[authority].value.push_back("http://" + host_and_port);
    servers[authority].from = *address;
  };
  for (const std::string& rest : site.names_under(key + ".")) {
    add(rest.substr(0, rest.find('.')), site.take(compose("{}.{}", key, rest)));
  }
  if (const Given home = site.has(key) ? site.take("fs.defaultFS") : std::nullopt) {
    const std::string_view url = trim(home->value);
    if (url.starts_with(kScheme)) {
      const std::string_view rest = url.substr(kScheme.size());
      add(std::string(rest.substr(0, rest.find('/'))), site.take(key));
    } else {
      plan.report.dropped(*home, "it is not on HDFS, and stays with Hadoop's clients");
    }
  }
  Table table;
  for (const auto& [authority, urls] : servers) table.set(authority, std::optional(urls));
  plan.yarn.set("webhdfs", table);
}

}  // namespace

void import_site(Plan& plan) {
  Properties& site = plan.properties;
  if (const Given types = site.take("yarn.resource-types")) {
    plan.resource_types = trimmed_list(types->value);
    plan.report.differs(*types, "nodes declare their resources here, and yarn.io/gpu is named gpu");
  }
  const Given security = site.take("hadoop.security.authentication");
  if (security && to_lower(trim(security->value)) != "simple") {
    plan.report.dropped(*security,
                        "heddle has no Kerberos, so clients that require it cannot "
                        "connect, and nothing but the network vouches for a remote name");
  }
  import_addresses(plan);
  import_timeouts(plan);
  import_node_size(plan);
  import_proxy_users(plan);
  import_webhdfs(plan);
  const Given memory = site.take("yarn.scheduler.maximum-allocation-mb");
  set_max_task(plan.root, memory, site.take("yarn.scheduler.maximum-allocation-vcores"), {},
               plan.report);
}

}  // namespace heddle::importer
