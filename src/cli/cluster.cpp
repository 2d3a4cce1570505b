// `heddle nodes`, `status` and `doctor`.

#include <nlohmann/json.hpp>

#include "agent/cgroup_tree.h"
#include "agent/machine.h"
#include "agent/systemd_scope.h"
#include "api/views.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/job_text.h"
#include "cli/output.h"
#include "model/text.h"
#include "model/units.h"
#include "os/identity.h"

namespace heddle {
namespace {

std::string cgroups_text(const Json& enforcement) {
  const Json& version = enforcement.at("cgroup_version");
  return version.is_null() ? "none" : "v" + cell(version);
}

std::string named_use_text(const Json& node) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : node.at("resources").get_ref<const Json::object_t&>()) {
    parts.push_back(compose("{} of {} {}", cell(node.at("used").at(name)), cell(count), name));
  }
  return parts.empty() ? "-" : join(parts, ", ");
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

}  // namespace

Result<int> nodes_command(const Options& options) {
  const Json nodes = TRY(TRY(Client::connect(options)).get("/nodes")).at("nodes");
  if (options.json) return print_json(nodes);
  Table table{"NAME", "STATE", "RESERVED CORES>", "MEMORY>", "TASKS>", "RESOURCES",
              "RACK", "ZONE",  "LABELS"};
  for (const Json& node : nodes) {
    const Json& used = node.at("used");
    table.add({cell(node.at("name")), cell(node.at("state")),
               cell(used.at("cores")) + " of " + cell(node.at("cores")),
               format_mib(used.at("memory_mib")) + " of " + format_mib(node.at("memory_mib")),
               cell(used.at("tasks")) + " of " + cell(node.at("max_tasks")), named_use_text(node),
               cell(node.at("rack")), cell(node.at("zone")), names_text(node.at("labels"))});
  }
  return print(table.render());
}

Result<int> status_command(const Options& options) {
  const Json status = TRY(TRY(Client::connect(options)).get("/status"));
  if (options.json) return print_json(status);
  const Json& enforcement = status.at("enforcement");
  Table table;
  table.add(
      {"daemon", compose("heddle {}, pid {}, up for {}", cell(status.at("version")),
                         cell(status.at("pid")), brief_duration(status.at("uptime_seconds")))});
  table.add({"folder", cell(status.at("dir"))});
  table.add({"http", cell(status.at("endpoints").at("http"))});
  table.add({"yarn", cell(status.at("endpoints").at("yarn"))});
  table.add({"nodes", cell(status.at("nodes"))});
  table.add({"jobs", compose("{} running, {} pending", cell(status.at("jobs").at("running")),
                             cell(status.at("jobs").at("pending")))});
  table.add({"cgroups",
             cgroups_text(enforcement) + (enforcement.at("remedy").is_null()
                                              ? ""
                                              : "; `heddle doctor` says what is not enforced")});
  table.add({"store", status.at("store_error").is_null() ? "ok" : cell(status.at("store_error"))});
  return print(table.render());
}

Result<int> doctor_command(const Options& options) {
  Result<Client> client = Client::connect(options);
  Json enforcement =
      client ? TRY(client->get("/status")).at("enforcement") : try_enforcement(options);
  enforcement["daemon_running"] = client.has_value();
  if (options.json) return print_json(enforcement);

  Table table{"WHAT", "ENFORCED", "DETAIL"};
  for (const Json& capability : enforcement.at("capabilities")) {
    table.add({cell(capability.at("name")), capability.at("enforced") == true ? "yes" : "NO",
               cell(capability.at("detail"))});
  }
  const Json& remedy = enforcement.at("remedy");
  return print(compose(
      "{} (cgroups: {}):\n\n{}{}",
      client ? "What the running daemon enforces" : "What a daemon started here would enforce",
      cgroups_text(enforcement), table.render(),
      remedy.is_null() ? "" : compose("\nTo enforce the rest, {}.\n", cell(remedy))));
}

}  // namespace heddle
