// `heddle status` and `doctor`.

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "agent/cgroups/cgroup_tree.h"
#include "agent/cgroups/machine.h"
#include "agent/cgroups/systemd_scope.h"
#include "api/wire/offline_views.h"
#include "cli/commands/commands.h"
#include "client/client.h"
#include "client/kerberos_errands.h"
#include "config/from_yarn/importer.h"

#include "base/text.h"
#include "cli/output.h"

#include "os/identity.h"

namespace heddle {
namespace {

std::string cgroups_text(const Json& enforcement) {
  const Json& version = enforcement.at("cgroup_version");
  return version.is_null() ? "none" : "v" + cell(version);
}

// Does what `heddle up` would do, and undoes it.
Json try_enforcement(const Options& options) {
  move_to_delegated_scope(options.arguments);
  CgroupTree trial(own_cgroup().child("heddle-doctor-" + random_hex(4)));
  Enforcement found = inspect_enforcement(trial.top(), /*cgroups_wanted=*/true);
  trial.dismantle();
  found.cgroups.clear();
  return enforcement_view(found);
}

// Null if there is no config in reach, or it has no [kerberos].
Result<Json> kerberos_checks(const Options& options, Result<Client>& client) {
  std::optional<std::string> path = options.config;
  if (!path && client) {
    const Json known = client->get("/config").value_or(Json::object()).value("path", Json());
    if (!known.is_null()) path = bytes_from_json(known);
  }
  if (!path) return Json();
  // A daemon's config may have come from a pipe, which a second reader must leave alone.
  std::error_code unknown;
  if (!options.config && !std::filesystem::is_regular_file(*path, unknown)) return Json();
  const Result<importer::LoadedConfig> loaded = importer::load_any_config(*path);
  if (!loaded && options.config) return fail(loaded.error());
  if (!loaded) print_note("Kerberos is not checked: " + describe(loaded.error()));
  if (!loaded || !loaded->config.kerberos) return Json();
  return TRY(run_kerberos_errand(kKerberosCheckFlag, *path)).at("checks");
}

std::string render_kerberos(const Json& checks) {
  if (checks.is_null()) return "";
  Table table{"KERBEROS", "OK", "DETAIL"};
  for (const Json& check : checks) {
    table.add(
        {cell(check.at("name")), check.at("ok") == true ? "yes" : "NO", cell(check.at("detail"))});
  }
  return "\n" + table.render();
}

}  // namespace

Result<int> status_command(const Options& options) {
  const Json status = TRY(TRY(Client::connect(options.dir)).get("/status"));
  if (options.json) return print_json(status);
  const Json& enforcement = status.at("enforcement");
  Table table;
  table.add(
      {"daemon", compose("heddle {}, pid {}, up for {}", cell(status.at("version")),
                         cell(status.at("pid")), brief_duration(status.at("uptime_seconds")))});
  table.add({"folder", cell(status.at("dir"))});
  const auto add_if_known = [&](const char* label, const Json& from, const char* key) {
    if (!from.value(key, Json()).is_null()) table.add({label, cell(from.at(key))});
  };
  if (const std::string role = status.value("role", "up"); role != "up") {
    table.add({"role", role});
    table.add(
        {"leader", status.at("leader").is_null() ? "none in reach" : cell(status.at("leader"))});
  }
  for (const Json& manager : status.value("managers", Json())) {
    if (manager.at("agents") != status.at("leader")) {
      table.add({"standby", cell(manager.at("agents"))});
    }
  }
  for (const char* const name : {"http", "https", "agents", "yarn"}) {
    add_if_known(name, status.at("endpoints"), name);
  }
  for (const char* const name : {"node", "tasks", "nodes"}) add_if_known(name, status, name);
  if (const Json& jobs = status.at("jobs"); !jobs.is_null()) {
    table.add({"jobs", compose("{} running, {} pending", cell(jobs.at("running")),
                               cell(jobs.at("pending")))});
  }
  if (!enforcement.is_null()) {
    table.add({"cgroups",
               cgroups_text(enforcement) + (enforcement.at("remedy").is_null()
                                                ? ""
                                                : "; `heddle doctor` says what is not enforced")});
  }
  if (!status.contains("node")) {
    table.add(
        {"store", status.at("store_error").is_null() ? "ok" : cell(status.at("store_error"))});
    if (const Json warning = status.value("store_warning", Json()); !warning.is_null()) {
      table.add({"warning", cell(warning)});
    }
  }
  return print(table.render());
}

Result<int> doctor_command(const Options& options) {
  if (find_login(options.dir).value_or(std::nullopt)) {
    print_note("this is about this machine alone; run it on a node to learn about that");
  }
  Result<Client> client = Client::connect_here(options.dir);
  // A manager runs no tasks, so it has nothing to say of this.
  Json enforcement = client ? TRY(client->get("/status")).at("enforcement") : Json();
  const bool is_daemons = !enforcement.is_null();
  if (!is_daemons) enforcement = try_enforcement(options);
  enforcement["daemon_running"] = is_daemons;
  const Json checks = TRY(kerberos_checks(options, client));
  enforcement["kerberos"] = checks;
  const int status =
      std::ranges::all_of(checks, [](const Json& one) { return one.at("ok") == true; }) ? 0 : 1;
  if (options.json) {
    TRY(print_json(enforcement));
    return status;
  }

  Table table{"WHAT", "ENFORCED", "DETAIL"};
  for (const Json& capability : enforcement.at("capabilities")) {
    table.add({cell(capability.at("name")), capability.at("enforced") == true ? "yes" : "NO",
               cell(capability.at("detail"))});
  }
  const Json& remedy = enforcement.at("remedy");
  TRY(print(compose(
      "{} (cgroups: {}):\n\n{}{}{}",
      is_daemons ? "What the running daemon enforces" : "What a daemon started here would enforce",
      cgroups_text(enforcement), table.render(),
      remedy.is_null() ? "" : compose("\nTo enforce the rest, {}.\n", cell(remedy)),
      render_kerberos(checks))));
  return status;
}

}  // namespace heddle
