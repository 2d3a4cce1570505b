// `heddle queues`, `config` and `reload`.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/wire/offline_views.h"
#include "api/wire/report_text.h"
#include "base/names.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output.h"
#include "client/client.h"
#include "codec/amount_text.h"
#include "config/daemon_config.h"
#include "config/from_yarn/importer.h"

namespace heddle {
namespace {

// The whole path, so that it can be pasted after --queue.
std::string indented_path(const Json& queue) {
  const std::string path = cell(queue.at("path"));
  const auto depth = queue.at("parent").is_null() ? 0 : 1 + std::ranges::count(path, '.');
  return std::string(2 * static_cast<std::size_t>(depth), ' ') + path;
}

std::string queue_state_text(const Json& queue) {
  if (queue.value("made_on_demand", false)) return cell(queue.at("state")) + ", made on demand";
  return cell(queue.at("state")) + (queue.value("on_demand", false) ? ", makes queues" : "");
}

std::string render_openings(const Json& queues) {
  Table table{"QUEUE", "OPENING BUDGET>", "OPENING RATE>"};
  bool any = false;
  for (const Json& queue : queues) {
    if (!queue.contains("budget")) continue;
    any = true;
    table.add({cell(queue.at("path")), credits_text(queue.at("budget")),
               queue.at("rate").is_null() ? "default" : credits_text(queue.at("rate"))});
  }
  return any ? "\n" + table.render() : "";
}

Result<int> import_config(const Options& options) {
  const importer::Imported imported = TRY(importer::import_files(options.files));
  for (const std::string& line : importer::report_lines(imported.notes)) print_note(line);
  if (!options.json) return print(imported.toml);
  Json notes = Json::array();
  for (const importer::Note& note : imported.notes) {
    notes.push_back({{"file", note.file},
                     {"line", note.line},
                     {"key", note.key},
                     {"fate", name_of(note.fate)},
                     {"text", note.text}});
  }
  return print_json({{"config", imported.toml}, {"notes", notes}});
}

}  // namespace

Result<int> queues_command(const Options& options) {
  const Json queues = TRY(TRY(Client::connect(options.dir)).get("/queues")).at("queues");
  if (options.json) return print_json(queues);
  Table table{"QUEUE",    "WEIGHT>",  "MIN",        "MAX",        "SHARE",    "USED", "DEMAND",
              "RUNNING>", "PENDING>", "PREEMPTED>", "LOST WORK>", "USE/DUE>", "STATE"};
  for (const Json& queue : queues) {
    table.add(
        {indented_path(queue), cell(queue.at("weight")), quota_text(queue.at("min")),
         quota_text(queue.at("max")), amounts_text(queue.at("share")),
         amounts_text(queue.at("used")), amounts_text(queue.at("demand")),
         cell(queue.at("running_jobs")), cell(queue.at("pending_jobs")),
         cell(queue.at("preemptions")),
         queue.at("preemptions") == 0 ? "-" : brief_duration(queue.at("lost_work_core_seconds")),
         use_over_due_text(queue), queue_state_text(queue)});
  }
  return print(table.render());
}

Result<int> config_command(const Options& options) {
  if (options.action == "import") return import_config(options);
  if (options.action != "check") {
    return invalid("unknown action " + quote(options.action),
                   "write `heddle config check FILE` or `heddle config import XML...`");
  }
  if (options.files.size() > 1) {
    return invalid("`config check` takes one file",
                   "to merge Hadoop's, use `heddle config import`");
  }
  auto [config, warnings, toml] = TRY(importer::load_any_config(options.files.at(0)));
  std::ranges::move(warn_of_config(config), std::back_inserter(warnings));
  const Json report{{"queues", queue_settings_view(config.cluster)}, {"warnings", warnings}};
  print_warnings(report);
  if (options.json) return print_json(report);
  Table table{"QUEUE",  "WEIGHT>", "MIN",       "MAX",           "USER MAX",
              "POLICY", "CPU",     "PRIORITY>", "MAX PRIORITY>", "STATE"};
  for (const Json& queue : report.at("queues")) {
    const auto of_leaf = [&](const char* key) {
      return queue.at("leaf") == true ? cell(queue.at(key)) : "-";
    };
    table.add({indented_path(queue), queue.contains("budget") ? "market" : cell(queue.at("weight")),
               quota_text(queue.at("min")), quota_text(queue.at("max")),
               quota_text(queue.at("user_max")), of_leaf("policy"), of_leaf("cpu"),
               of_leaf("default_priority"), cell(queue.at("max_priority")),
               queue_state_text(queue)});
  }
  return print(compose("{} is valid\n\n{}{}", printable(options.files[0]), table.render(),
                       render_openings(report.at("queues"))));
}

Result<int> reload_command(const Options& options) {
  const Json done = TRY(TRY(Client::connect(options.dir)).send("POST", "/reload", Json::object()));
  print_warnings(done);
  if (options.json) return print_json(done);
  return print(compose("reloaded {}\n", printable(cell(done.at("config")))));
}

}  // namespace heddle
