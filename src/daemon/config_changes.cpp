#include "daemon/config_changes.h"

#include <nlohmann/json.hpp>

#include "api/wire/queue_settings.h"
#include "base/text.h"
#include "base/units.h"
#include "manager/audited_changes.h"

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

}  // namespace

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
