#include "sim/settings.h"

#include "config/cluster_config.h"
#include "core/model/queue_tree.h"

namespace heddle::sim {
namespace {

Json& table_of(Json& tables, std::string_view path) {
  for (Json& table : tables) {
    if (without_root(table.at("path").get_ref<const std::string&>()) == without_root(path)) {
      return table;
    }
  }
  return tables.emplace_back(Json{{"path", path}});
}

}  // namespace

Result<Settings> Settings::read(const Json& document) {
  Settings settings;
  settings.cluster_ = TRY(read_cluster(document));
  settings.document_ = {{"cluster", document.value("cluster", Json::object())},
                        {"queue", document.value("queue", Json::array())}};
  for (const char* const key : {"market", "placement"}) {
    if (document.contains(key)) settings.document_[key] = document[key];
  }
  // The queue `default` may be implied, and would then vanish as soon as another is added.
  if (settings.cluster_.queues.size() == 2) {
    table_of(settings.document_["queue"], settings.cluster_.queues[1].path);
  }
  return settings;
}

Result<Settings> Settings::load(const TomlFile& file) {
  Fields fields(file.document);
  take_config_keys(fields);
  for (const std::string_view key : {"sim", "node", "job", "event"}) fields.take(key);
  if (const Result<> known = fields.finish(); !known) return fail(file.locate(known.error()));
  Result<Settings> settings = read(file.document);
  if (!settings) return fail(file.locate(settings.error()));
  return settings;
}

Result<Settings> Settings::with_queue(const Json& keys) const {
  Json edited = document_;
  table_of(edited["queue"], keys.at("path").get_ref<const std::string&>()).update(keys);
  return read(edited);
}

Result<Settings> Settings::with_policy(Preset preset) const {
  const bool is_fifo = preset == Preset::kFcfs || preset == Preset::kEasy;
  Json edited = document_;
  table_of(edited["queue"], kRootPath);
  for (Json& table : edited["queue"]) {
    for (Json* inner = &table; inner->contains("template");) {
      inner = &inner->at("template");
      inner->erase("policy");
      inner->erase("backfill");
    }
    table["policy"] = is_fifo ? name_of(Policy::kFifo) : name_of(preset);
    table["backfill"] = preset != Preset::kFcfs;
  }
  return read(edited);
}

void take_config_keys(Fields& fields) {
  for (const std::string_view key : {"cluster", "queue", "placement", "local", "market", "yarn",
                                     "http", "manager", "etcd", "history"}) {
    fields.take(key);
  }
}

}  // namespace heddle::sim
