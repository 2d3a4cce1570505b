#include "config/daemon_config.h"

#include "codec/fields.h"
#include "config/toml_file.h"

namespace heddle {
namespace {

Result<LocalConfig> as_local(const Json& table) {
  LocalConfig local;
  Fields fields(table);
  fields.read("name", local.name, as_name);
  fields.read("cores", local.millicores, as_millicores);
  fields.read("memory", local.memory_mib, as_memory_mib);
  fields.read("max_tasks", local.max_tasks, as_integer(1, 100'000));
  fields.read("max_processes", local.max_processes, as_integer(1, 4'194'304));
  fields.read("max_log_size", local.max_log_bytes, as_size(4 * kKiB));
  fields.read("cgroups", local.cgroups, as_bool);
  fields.refuse_unsupported({"labels", "rack", "zone", "resources"});
  TRY(fields.finish());
  return local;
}

Result<std::vector<std::string>> as_names(const Json& value) {
  if (!value.is_array()) return mismatch(value, "a list of names", R"(write it as ["livy"])");
  std::vector<std::string> names;
  for (const Json& name : value) names.push_back(TRY(as_name(name)));
  return names;
}

Result<YarnConfig> as_yarn(const Json& table) {
  YarnConfig yarn;
  Fields fields(table);
  fields.read("port", yarn.port, as_integer(1, 65535));
  fields.read("proxy_users", yarn.proxy_users, as_names);
  fields.read("cache_size", yarn.cache_bytes, as_size(0));
  fields.read("max_attempts", yarn.max_attempts, as_integer(1, 10'000));
  fields.read("master_timeout", yarn.master_timeout, as_duration(Duration(1)));
  fields.read("container_timeout", yarn.container_timeout, as_duration(Duration(1)));
  TRY(fields.finish());
  return yarn;
}

Result<std::int64_t> as_http_port(const Json& table) {
  std::int64_t port = DaemonConfig{}.http_port;
  Fields fields(table);
  fields.read("port", port, as_integer(1, 65535));
  TRY(fields.finish());
  return port;
}

}  // namespace

Result<DaemonConfig> read_daemon_config(const Json& document) {
  DaemonConfig config;
  Fields fields(document);
  fields.read("local", config.local, as_local);
  fields.read("yarn", config.yarn, as_yarn);
  fields.read("http", config.http_port, as_http_port);
  fields.refuse_unsupported({"cluster", "queue", "market"});
  TRY(fields.finish());
  return config;
}

Result<DaemonConfig> load_daemon_config(const std::string& path) {
  const TomlFile file = TRY(load_toml(path));
  Result<DaemonConfig> config = read_daemon_config(file.document);
  if (!config) return fail(file.locate(config.error()));
  return config;
}

}  // namespace heddle
