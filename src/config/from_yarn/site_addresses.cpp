#include "config/from_yarn/site_addresses.h"

#include <algorithm>

#include "base/text.h"
#include "config/daemon_config.h"
#include "config/from_yarn/files/values.h"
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
    plan_.yarn.suggest("trusted_networks", R"(["10.0.0.0/24"])",
                       "your clients and NodeManagers; anyone there can act as any user");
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

}  // namespace

void import_addresses(Plan& plan) { AddressImporter(plan).run(); }

}  // namespace heddle::importer
