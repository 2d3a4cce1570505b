#include "config/from_yarn/node_services.h"

#include "base/text.h"
#include "config/from_yarn/files/values.h"
#include "config/sidecar_config.h"

namespace heddle::importer {
namespace {

constexpr std::string_view kAuxServicesKey = "yarn.nodemanager.aux-services";

// Hadoop also takes file: URLs, relative paths, and Java's own variables.
std::optional<Read<std::vector<std::string>>> read_local_paths(const Given& given, char separator,
                                                               Report& report) {
  if (!given) return std::nullopt;
  Read<std::vector<std::string>> paths{.from = *given};
  for (std::string path : trimmed_list(given->value, separator)) {
    if (path.starts_with("file:/")) path.erase(0, path.find_first_not_of('/', 5) - 1);
    if (path.starts_with('/') && path.find('$') == std::string::npos) {
      paths.value.push_back(path);
    } else {
      report.differs(*given, quote(path) + " is left out, since it is not an absolute local path");
    }
  }
  return paths.value.empty() ? std::nullopt : std::optional(paths);
}

// Those that the service reads. Its port's key is such as "spark.shuffle.service.port".
Table take_service_settings(Plan& plan, std::string_view port_setting) {
  const std::string_view project = port_setting.substr(0, port_setting.find('.'));
  std::vector<std::string> keys{compose("{}.authenticate", project)};
  const std::string prefix = compose("{}.shuffle.", project);
  for (const std::string& rest : plan.properties.names_under(prefix)) keys.push_back(prefix + rest);
  Table settings;
  for (const std::string& key : keys) {
    if (key == port_setting) continue;
    if (const Given given = plan.properties.take(key)) {
      settings.set(key, toml(trim(given->value)), *given);
    }
  }
  return settings;
}

// Empty if its class is unknown.
Table take_service(Plan& plan, const std::string& name, const Setting& listed) {
  const auto take = [&](std::string_view part) {
    return plan.properties.take(compose("{}.{}.{}", kAuxServicesKey, name, part));
  };
  const Given given_class = take("class");
  const KnownService* const named = find_service_named(name);
  Table service;
  if (!given_class && named == nullptr) return service;
  const std::string_view java_class = given_class ? trim(given_class->value) : named->java_class;
  // It runs inside a NodeManager alone.
  if (java_class.ends_with(".PerNodeTimelineCollectorsAuxService")) return service;
  service.set("class", toml(java_class), given_class.value_or(listed));
  service.set("classpath", read_local_paths(take("classpath"), ':', plan.report));
  if (const KnownService* const known = find_service_of_class(java_class)) {
    service.set("port",
                read_count(plan.properties.take(known->port_setting), plan.report, 0, 65535));
    if (!plan.kerberos.empty() && known->port_setting.starts_with("spark.") &&
        !plan.properties.has("spark.authenticate")) {
      plan.report.differs(listed,
                          "with Kerberos, Spark's service wants each application's secret; set "
                          "spark.authenticate to true in spark-defaults.conf");
    }
    service.set("settings", take_service_settings(plan, known->port_setting));
  }
  return service;
}

}  // namespace

void import_node_services(Plan& plan) {
  plan.yarn.set("local_dirs", read_local_paths(plan.properties.take("yarn.nodemanager.local-dirs"),
                                               ',', plan.report));
  const Given listed = plan.properties.take(kAuxServicesKey);
  if (!listed) return;
  for (const std::string& name : trimmed_list(listed->value)) {
    if (plan.services.contains(name)) continue;
    const Table service = is_service_name(name) ? take_service(plan, name, *listed) : Table();
    if (service.empty()) {
      plan.report.differs(*listed,
                          quote(name) + " is left out: it has no class that heddle can run");
    } else {
      plan.services[name] = service;
    }
  }
}

}  // namespace heddle::importer
