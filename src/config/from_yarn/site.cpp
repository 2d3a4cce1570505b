#include "config/from_yarn/site.h"

#include "base/text.h"
#include "config/daemon_config.h"
#include "config/from_yarn/files/resource_text.h"
#include "config/from_yarn/files/values.h"
#include "config/from_yarn/kerberos.h"
#include "config/from_yarn/log_aggregation.h"
#include "config/from_yarn/proxy_users.h"
#include "os/sockets.h"

namespace heddle::importer {
namespace {

constexpr std::string_view kManagerPrefix = "yarn.resourcemanager.";

class AddressImporter {
 public:
  explicit AddressImporter(Plan& plan) : plan_(plan) {
    if (const Given ids = take_own("ha.rm-ids")) {
      ids_ = trimmed_list(ids->value);
      plan.report.differs(*ids,
                          "several managers need [etcd], and each has a config of its own; "
                          "the ports here are those of ha.id, or else of the first");
    }
    if (const Given id = take_own("ha.id")) ids_.insert(ids_.begin(), std::string(trim(id->value)));
  }

  void run() {
    if (const Given host = take("hostname")) note_host(trim(host->value), *host);
    const Read<std::int64_t> clients = port_of("address", 8032);
    std::vector<std::string> extra;
    for (const auto& [key, usual] :
         {std::pair("scheduler.address", 8030), std::pair("resource-tracker.address", 8031),
          std::pair("admin.address", 8033)}) {
      extra.push_back(toml(port_of(key, usual).value));
    }
    const Read<std::int64_t> web = port_of("webapp.address", DaemonConfig{}.http_port);
    const Read<std::int64_t> secure = port_of("webapp.https.address", ManagerConfig{}.https_port);
    if (!named_by_) return;

    plan_.yarn.set("port", std::optional(clients));
    plan_.yarn.imply("extra_ports", toml_list(extra), "for masters, NodeManagers and rmadmin");
    plan_.http.set("port", std::optional(web));
    std::int64_t for_agents = ManagerConfig{}.port;
    while (ports_.contains(for_agents)) ++for_agents;
    plan_.manager.imply("port", toml(for_agents), "for heddle's own agents, clear of YARN's ports");
    plan_.manager.set("https_port", std::optional(secure));
    suggest_opening(web.value);
  }

 private:
  Given take_own(std::string_view name) {
    return plan_.properties.take(compose("{}{}", kManagerPrefix, name));
  }

  // With several ResourceManagers, a key has the id of one after it.
  Given take(std::string_view name) {
    Given own = ids_.empty() ? std::nullopt : take_own(compose("{}.{}", name, ids_[0]));
    return own ? own : take_own(name);
  }

  void note_host(std::string_view host, const Setting& from) {
    if (!named_by_) named_by_ = from;
    if (host_.empty() && is_host(host)) host_ = host;
  }

  Read<std::int64_t> port_of(std::string_view key, std::int64_t usual) {
    Read<std::int64_t> port{usual};
    if (const Given given = take(key)) {
      const std::string_view address = trim(given->value);
      const std::size_t colon =
          address.ends_with(']') ? std::string_view::npos : address.rfind(':');
      note_host(address.substr(0, colon), *given);
      const auto number = colon == std::string_view::npos
                              ? std::optional(usual)
                              : parse_number<std::int64_t>(address.substr(colon + 1));
      if (number == 0) {
        plan_.report.dropped(*given, "for free ports, start the daemon with --any-port");
      } else if (number < 0 || number > 65535) {
        plan_.report.refuse(*given, quote(address) + " has no valid port", "write HOST:PORT");
      } else {
        port = {*number, *given};
      }
    }
    ports_.insert(port.value);
    return port;
  }

  void suggest_opening(std::int64_t web_port) {
    plan_.manager.suggest("listen", toml(host_.empty() ? "0.0.0.0" : host_),
                          "opens these ports to the network");
    if (!plan_.kerberos.empty()) {
      plan_.yarn.suggest("system_users", R"(["yarn", "mapred"])",
                         "services with a uid below 1000, other than proxy users");
      plan_.yarn.suggest("rest_port", toml(web_port), "the REST API by SPNEGO, in plain HTTP");
      plan_.report.differs(*named_by_,
                           "the ports are kept, but on loopback only; to serve other machines, run "
                           "`heddle manager` on the imported config, with listen set");
      return;
    }
    plan_.yarn.suggest("trusted_networks", R"(["10.0.0.0/24"])",
                       "your clients and NodeManagers; anyone there can act as any user");
    plan_.yarn.suggest("system_users", R"(["mapred"])",
                       "services there with a uid below 1000, other than proxy users");
    plan_.yarn.suggest("open_rest", "true", "shows all applications, with no token");
    plan_.yarn.suggest("rest_port", toml(web_port), "serves that on the listen address");
    plan_.report.differs(*named_by_,
                         "the ports are kept, but on loopback only; to serve other machines, run "
                         "`heddle manager` on the imported config, with listen, trusted_networks "
                         "and open_rest set as its comments show");
  }

  Plan& plan_;
  std::vector<std::string> ids_;
  Given named_by_;
  std::string host_;
  std::set<std::int64_t> ports_;
};

// The ResourceManager's ports, if a file names it. Its hosts are only suggested.
void import_addresses(Plan& plan) { AddressImporter(plan).run(); }

void import_timeouts(Plan& plan) {
  Properties& site = plan.properties;
  const auto span = [&](const char* key, Duration least) {
    return read_span(site.take(key), Duration(1), plan.report, least);
  };
  plan.yarn.set("max_attempts", read_count(site.take("yarn.resourcemanager.am.max-attempts"),
                                           plan.report, 1, 10'000));
  plan.yarn.set(
      "global_max_attempts",
      read_count(site.take("yarn.resourcemanager.am.global.max-attempts"), plan.report, 1, 10'000));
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

// Hadoop reads the script or the table, according to the class that is named.
void import_topology(Plan& plan) {
  Properties& site = plan.properties;
  const Given mapping = site.take("net.topology.node.switch.mapping.impl");
  const std::string_view kind = mapping ? last_name(trim(mapping->value)) : "ScriptBasedMapping";
  const auto import_file = [&](const char* key, const char* property, bool is_read) {
    const Given file = site.take(property);
    const std::string path(file ? trim(file->value) : "");
    if (!file || path.empty()) return;
    if (!is_read) {
      plan.report.dropped(*file,
                          "the class in net.topology.node.switch.mapping.impl does not read it");
    } else if (!path.starts_with('/')) {
      plan.report.dropped(*file, compose("give its absolute path as {} under [topology]", key));
    } else {
      plan.topology.set(key, toml(path), *file);
    }
  };
  const bool by_script = kind.starts_with("ScriptBasedMapping");
  import_file("script", "net.topology.script.file.name", by_script);
  import_file("table", "net.topology.table.file.name", kind == "TableMapping");
  if (mapping && !by_script && kind != "TableMapping") {
    plan.report.dropped(*mapping,
                        "heddle runs no Java class; give a script or a table under [topology]");
  }
  site.take("net.topology.script.number.args");  // A script gets one address, which suits them all.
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
  import_kerberos(plan);
  import_addresses(plan);
  import_timeouts(plan);
  import_node_size(plan);
  import_topology(plan);
  import_proxy_users(plan);
  import_webhdfs(plan);
  import_log_aggregation(plan);
  const Given memory = site.take("yarn.scheduler.maximum-allocation-mb");
  set_max_task(plan.root, memory, site.take("yarn.scheduler.maximum-allocation-vcores"), {},
               plan.report);
}

}  // namespace heddle::importer
