#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/names.h"
#include "base/units.h"
#include "codec/json.h"
#include "config/sidecar_config.h"
#include "core/model/cluster.h"
#include "core/model/etcd_settings.h"
#include "core/model/kerberos_settings.h"
#include "core/model/log_aggregation.h"
#include "core/model/proxy_user.h"
#include "core/model/retention.h"
#include "core/model/topology_settings.h"
#include "net/address.h"

namespace heddle {

constexpr std::int64_t kTasksPerCore = 16;  // What a node runs at most, unless it sets max_tasks.

// This machine as a node. What is left out is what the machine really has.
struct LocalConfig {
  std::optional<std::string> name;
  std::optional<std::int64_t> millicores;
  std::optional<std::int64_t> memory_mib;
  std::optional<std::int64_t> reserve_memory_bytes;  // For the system, unless `memory` is declared.
  std::optional<std::int64_t> max_tasks;
  NamedResources resources;
  std::vector<std::string> labels;
  std::string rack;
  std::string zone;
  std::int64_t max_processes = 4096;       // Per task, threads included.
  std::int64_t max_log_bytes = 64 * kMiB;  // Per stream of each attempt.
  std::optional<std::int64_t> max_total_log_bytes;
  bool cgroups = true;
  std::string temp_dir = "/tmp";  // Each task's TMPDIR is made there.
  bool private_shm = true;
  std::optional<std::string> address;  // Default: the one from which it reaches the manager.
  std::vector<std::string> health_script;
  Duration health_interval = std::chrono::seconds(30);
  std::optional<std::int64_t> min_free_disk_bytes;
  bool detect_gpus = true;  // Unless `resources` counts them.
};

// For `heddle manager`.
struct ManagerConfig {
  std::string listen = "127.0.0.1";    // For the ports of agents, of HTTPS and of YARN.
  std::optional<std::string> address;  // What others are told. Default: `listen`, or the host name.
  std::int64_t port = 8031;            // For agents.
  std::int64_t https_port = 8090;
  Duration certificate_lifetime = std::chrono::days(30);
  Duration authority_lifetime = std::chrono::days(5 * 365);
  std::vector<std::string> names;  // Further hosts by which browsers and curl reach managers.

  bool operator==(const ManagerConfig&) const = default;
};

// Which of YARN's schedulers the REST API describes the queues as.
enum class RestScheduler : std::uint8_t { kCapacity, kFair };
NAMES_OF(RestScheduler, "capacity", "fair");

struct YarnConfig {
  std::int64_t port = 8032;
  std::int64_t node_port = 8041;          // An agent's.
  std::vector<std::int64_t> extra_ports;  // They serve the same as `port`.
  bool open_rest = false;                 // The read-only REST routes need no token.
  std::optional<std::int64_t> rest_port;  // Plain HTTP beside `port`, for those routes alone.
  std::vector<std::string> rest_hosts;    // Further names by which tools reach that port.
  RestScheduler rest_scheduler = RestScheduler::kCapacity;
  std::vector<std::string> node_manager_types;  // Such applications run on NodeManagers alone.
  std::vector<std::string> local_dirs;          // Default: one in the state folder.
  ServiceConfigs services;
  SidecarConfig sidecar;
  std::vector<std::string> hadoop_command;  // Default: `hadoop`, wherever the site has it.
  std::map<std::string, std::vector<std::string>> webhdfs;  // NameNodes' URLs, by HDFS authority.

  std::vector<ProxyUser> proxy_users;
  std::vector<std::string> system_users;  // System accounts that may be claimed from elsewhere.
  std::vector<Subnet> trusted_networks;   // A name that is claimed from there is believed.
  std::int64_t cache_bytes = 10 * kGiB;   // For each user.
  std::int64_t max_attempts = 2;          // Of the master of an application that names no number.
  std::optional<std::int64_t> global_max_attempts;  // Of one that does. Default: max_attempts.
  Duration master_timeout = std::chrono::minutes(15);
  Duration container_timeout = std::chrono::minutes(10);
};

struct DaemonConfig {
  ClusterSpec cluster;
  LocalConfig local;
  ManagerConfig manager;
  std::optional<EtcdSettings> etcd;
  std::optional<KerberosSettings> kerberos;
  Retention history;
  TopologySettings topology;
  LogAggregation log_aggregation;
  YarnConfig yarn;
  std::int64_t http_port = 8088;
};

Result<DaemonConfig> read_daemon_config(const Json& document);
Result<DaemonConfig> parse_daemon_config(std::string_view content, const std::string& path);
Result<DaemonConfig> load_daemon_config(const std::string& path);

// What is allowed, but is unlikely to do what its writer expects.
std::vector<std::string> warn_of_config(const DaemonConfig& config);
// Refuses a config that differs from the running one in a setting that is read only at the start.
Result<> check_reloadable(const DaemonConfig& running, const DaemonConfig& wanted);

// The tables [etcd] and [history].
Result<EtcdSettings> as_etcd(const Json& table);
Result<Retention> as_retention(const Json& table);

}  // namespace heddle
