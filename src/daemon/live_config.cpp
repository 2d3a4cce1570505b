#include "daemon/live_config.h"

#include <filesystem>

#include "agent/cgroups/machine.h"
#include "agent/gpus.h"
#include "base/text.h"
#include "config/from_yarn/importer.h"
#include "config/market_config.h"
#include "config/replayed_config.h"
#include "os/log.h"

namespace heddle {
namespace {

NodeSpec describe_node(const LocalConfig& local) {
  const Machine machine = inspect_machine();
  const std::int64_t millicores = local.millicores.value_or(machine.millicores);
  const std::int64_t whole_cores = (millicores + 999) / 1000;
  return {.name = local.name.value_or(machine.name),
          .capacity = {.millicores = millicores,
                       .memory_mib = local.memory_mib.value_or(machine.memory_mib),
                       .tasks = local.max_tasks.value_or(whole_cores * kTasksPerCore)},
          .resources = local.resources,
          .labels = local.labels,
          .rack = local.rack,
          .zone = local.zone,
          .address = local.address.value_or("")};
}

Result<> check_rereadable(const std::optional<std::string>& path) {
  if (!path) {
    return fail({.code = ErrorCode::kConflict,
                 .cause = "the daemon was started without --config, so it has no file to read",
                 .remedy = "restart it with --config FILE"});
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
  if (local.detect_gpus && !local.resources.contains(kGpu)) {
    if (!gpus_) gpus_ = detect_gpus();
    if (*gpus_ > 0) local.resources[std::string(kGpu)] = *gpus_;
  }
  node_ = describe_node(local);
  return check_gpus(node_);
}

// Only `heddle up` knows all the nodes from its config.
Warnings LiveConfig::warnings() const {
  if (runs_ == Runs::kAgent) return {};
  Warnings all =
      runs_ == Runs::kBoth ? warn_of_config(settings_) : warn_of_market(settings_.cluster);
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
  *this = std::move(wanted);
  log_info("reloaded " + printable(*path_));
  return Reloaded{.path = *path_, .warnings = warnings()};
}

}  // namespace heddle
