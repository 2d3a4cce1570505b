#include "daemon/live_config.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "agent/cgroups/machine.h"
#include "agent/gpus.h"
#include "api/wire/offline_views.h"
#include "base/text.h"
#include "base/units.h"
#include "config/from_yarn/importer.h"
#include "config/kerberos_config.h"
#include "config/market_config.h"
#include "config/replayed_config.h"
#include "manager/audited_changes.h"
#include "os/log.h"

namespace heddle {
namespace {

constexpr std::int64_t kMostSettingsAudited = 50;
constexpr std::size_t kLongestSettingAudited = 256;

AuditValues general_settings(const AuditedConfig& config) {
  const ClusterSpec& cluster = config.cluster;
  const Retention& history = config.history;
  AuditValues values{{"cluster.node_timeout", format_duration(cluster.node_timeout)},
                     {"cluster.exclusive_labels", join(cluster.exclusive_labels, ",")},
                     {"history.keep", format_duration(history.keep)},
                     {"history.min_keep", format_duration(history.min_keep)},
                     {"history.max_jobs", std::to_string(history.max_jobs)},
                     {"history.max_attempts", std::to_string(history.max_attempts)},
                     {"history.keep_audit", format_duration(history.keep_audit)},
                     {"history.max_audit_entries", std::to_string(history.max_audit_entries)},
                     {"history.keep_usage", format_duration(history.keep_usage)}};
  if (const std::optional<MarketSpec>& market = cluster.market) {
    values["market.queue"] = cluster.at(market->queue).path;
    values["market.interval"] = format_duration(market->interval);
    values["market.charge"] = name_of(market->charge);
    if (const std::optional<Allowance>& allowance = market->allowance) {
      values["market.allowance"] =
          compose("{} every {} up to {}", format_money(allowance->amount),
                  format_duration(allowance->every), format_money(allowance->ceiling));
    }
  }
  return values;
}

// By path, without those that were made on demand.
std::map<std::string, Json> declared_queues(const ClusterSpec& cluster) {
  std::map<std::string, Json> queues;
  for (Json& queue : queue_settings_view(cluster)) {
    const std::string path = queue.at("path");
    if (queue.at("made_on_demand") == false) queues[path] = std::move(queue);
  }
  return queues;
}

// Counts every setting that differs, and keeps the first of them.
class SettingChanges {
 public:
  explicit SettingChanges(AuditedChange& change) : change_(change) {}

  void compare(const std::string& name, const Json& before, const Json& after) {
    if (before == after || ++count_ > kMostSettingsAudited) return;
    if (!before.is_null()) change_.before[name] = text_of(before);
    if (!after.is_null()) change_.after[name] = text_of(after);
  }

  void compare_queue(const std::string& path, const Json& before, const Json& after) {
    if (before == after) return;
    for (const auto& [key, value] : after.items()) {
      compare(compose("queue.{}.{}", path, key), before.value(key, Json()), value);
    }
  }

  [[nodiscard]] std::int64_t left_out() const { return count_ - kMostSettingsAudited; }

 private:
  static std::string text_of(const Json& value) {
    return bytes_from_json(value).value_or(write_json(value)).substr(0, kLongestSettingAudited);
  }

  AuditedChange& change_;
  std::int64_t count_ = 0;
};

// What the kernel needs grows with the machine, and what the daemons need does not.
std::int64_t usual_reserve_mib(std::int64_t machine_mib) {
  return std::min(512 + (machine_mib / 32), machine_mib / 4);
}

Result<std::int64_t> memory_for_tasks(const LocalConfig& local, const Machine& machine) {
  if (local.memory_mib) return *local.memory_mib;
  const std::int64_t reserve = local.reserve_memory_bytes
                                   ? to_mib_rounded_up(*local.reserve_memory_bytes)
                                   : usual_reserve_mib(machine.memory_mib);
  if (reserve < machine.memory_mib) return machine.memory_mib - reserve;
  return fail({.place = "local.reserve_memory",
               .cause = compose("{} leaves tasks nothing of the {} that the daemon may use",
                                format_mib(reserve), format_mib(machine.memory_mib)),
               .remedy = "reserve less, or declare what tasks may have with memory"});
}

Result<NodeSpec> describe_node(const LocalConfig& local) {
  const Machine machine = inspect_machine();
  const std::int64_t millicores = local.millicores.value_or(machine.millicores);
  const std::int64_t whole_cores = (millicores + 999) / 1000;
  const std::int64_t memory_mib = TRY(memory_for_tasks(local, machine));
  return NodeSpec{.name = local.name.value_or(machine.name),
                  .capacity = {.millicores = millicores,
                               .memory_mib = memory_mib,
                               .tasks = local.max_tasks.value_or(whole_cores * kTasksPerCore)},
                  .resources = local.resources,
                  .labels = local.labels,
                  .rack = local.rack,
                  .zone = local.zone,
                  .address = local.address.value_or("")};
}

Result<> check_rereadable(const std::optional<std::string>& path) {
  if (!path) {
    return conflict("the daemon was started without --config, so it has no file to read",
                    "restart it with --config FILE");
  }
  // A pipe would read as empty the second time, or block the daemon.
  std::error_code unknown;
  if (!std::filesystem::is_other(*path, unknown)) return {};
  return fail({.code = ErrorCode::kConflict,
               .place = printable(*path),
               .cause = "the config came from a pipe or a device, which cannot be read again",
               .remedy = "restart the daemon with the config in a file"});
}

Error as_refusal(Error error) {
  error.remedy += error.remedy.empty() ? "nothing was changed" : " (nothing was changed)";
  return error;
}

}  // namespace

Result<LiveConfig> LiveConfig::load(const std::optional<std::string>& path, Runs runs) {
  LiveConfig config;
  config.path_ = path;
  config.runs_ = runs;
  TRY(config.read());
  std::error_code unknown;
  if (path) config.path_ = std::filesystem::absolute(*path, unknown);
  return config;
}

Result<> LiveConfig::read() {
  if (path_) {
    importer::LoadedConfig loaded = TRY(importer::load_any_config(*path_));
    settings_ = std::move(loaded.config);
    import_report_ = std::move(loaded.report);
    toml_ = std::move(loaded.toml);
    replayed_toml_.reset();
  }
  settings_.cluster.daemon_uid = ::geteuid();
  if (runs_ == Runs::kManager) return {};
  LocalConfig& local = settings_.local;
  find_gpus(local);
  node_ = TRY(describe_node(local));
  return check_gpus(node_, gpus());
}

void LiveConfig::find_gpus(LocalConfig& local) {
  const bool is_declared = local.resources.contains(kGpu);
  if (!is_declared && !local.detect_gpus) {
    gpus_.reset();
    return;
  }
  if (!gpus_) gpus_ = take_inventory(gather_gpu_facts());
  if (is_declared) return;
  if (gpus_->working > 0) {
    local.resources[std::string(kGpu)] = gpus_->working;
  } else if (!gpus_->devices.empty()) {
    log_warning(
        "this machine has GPUs, but nvidia-smi lists none that the daemon may use, so tasks get "
        "none. Mend that and restart, or declare them under [local] with resources = { gpu = N }");
  }
}

// Only `heddle up` knows all the nodes from its config.
Warnings LiveConfig::warnings() const {
  if (runs_ == Runs::kAgent) return {};
  Warnings all =
      runs_ == Runs::kBoth ? warn_of_config(settings_) : warn_of_market(settings_.cluster);
  if (runs_ == Runs::kManager) {
    std::ranges::move(warn_of_kerberos(settings_), std::back_inserter(all));
  }
  all.insert(all.begin(), import_report_.begin(), import_report_.end());
  return all;
}

Result<ConfigText> LiveConfig::text() {
  if (!replayed_toml_) replayed_toml_ = TRY(replayed_part_of(toml_));
  return ConfigText{.path = path_.value_or(""), .toml = *replayed_toml_};
}

Result<Reloaded> LiveConfig::reload(const std::function<Result<>(const DaemonConfig&)>& apply) {
  LiveConfig wanted = *this;
  const auto adopt = [&]() -> Result<> {
    TRY(check_rereadable(path_));
    TRY(wanted.read());
    TRY(check_reloadable(settings_, wanted.settings_));
    return apply ? apply(wanted.settings_) : Result<>();
  };
  if (const Result<> adopted = adopt(); !adopted) return fail(as_refusal(adopted.error()));

  wanted.node_.name = node_.name;  // The host's name may have changed; the node's does not.
  wanted.node_.yarn_port = node_.yarn_port;
  wanted.node_.host_name = node_.host_name;
  *this = std::move(wanted);
  log_info("reloaded " + printable(*path_));
  return Reloaded{.path = *path_, .warnings = warnings()};
}

AuditedChange audited_reload(const std::string& path, const AuditedConfig& before,
                             const AuditedConfig& after) {
  AuditedChange change = audited::difference(audited::kReload, path, general_settings(before),
                                             general_settings(after));
  SettingChanges changes(change);
  const std::map<std::string, Json> old_queues = declared_queues(before.cluster);
  const std::map<std::string, Json> new_queues = declared_queues(after.cluster);
  for (const auto& [queue, settings] : old_queues) {
    if (!new_queues.contains(queue)) changes.compare("queue." + queue, "declared", Json());
  }
  for (const auto& [queue, settings] : new_queues) {
    if (const auto old = old_queues.find(queue); old != old_queues.end()) {
      changes.compare_queue(queue, old->second, settings);
    } else {
      changes.compare("queue." + queue, Json(), "declared");
    }
  }
  if (changes.left_out() > 0) {
    change.after["settings_left_out"] = std::to_string(changes.left_out());
  }
  return change;
}

}  // namespace heddle
