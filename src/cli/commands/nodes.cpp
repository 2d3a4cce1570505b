// `heddle nodes` and `heddle node`.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "base/url_escape.h"
#include "cli/colour.h"
#include "cli/commands/commands.h"
#include "cli/job_text.h"
#include "cli/output.h"
#include "client/client.h"
#include "codec/amount_text.h"

namespace heddle {
namespace {

std::string named_use_text(const Json& node) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : node.at("resources").get_ref<const Json::object_t&>()) {
    parts.push_back(compose("{} of {} {}", cell(node.at("used").at(name)), cell(count), name));
  }
  return parts.empty() ? "-" : join(parts, ", ");
}

// A NodeManager does not say which it has.
std::string services_text(const Json& node) {
  const Json services = node.value("services", Json());
  return services.is_null() ? "?" : names_text(services);
}

// What its state means, for a person. Empty where the word says it all.
std::string state_meaning(const Json& node) {
  const std::string state = node.at("state");
  const std::string tasks = counted(node.at("used").at("tasks"), "task");
  const Json until = node.value("until", Json());
  if (state == "unhealthy") return cell(node.at("trouble"));
  if (state == "set_aside") {
    return "tasks kept failing there; it is tried again at " + local_time(until);
  }
  if (state == "silent") return compose("it keeps its {} until node_timeout has passed", tasks);
  if (state != "draining") return "";
  return until.is_null() ? compose("it has {} left", tasks)
                         : compose("it has {} left, to be stopped at {}", tasks, local_time(until));
}

std::string state_line(const Json& node) {
  const std::string more = state_meaning(node);
  return compose("{} is {}{}{}\n", printable(cell(node.at("name"))), cell(node.at("state")),
                 more.empty() ? "" : ": ", printable(more));
}

// One line, since all NodeManagers lack the same.
std::string node_managers_note(const Json& nodes) {
  const auto& all = nodes.get_ref<const Json::array_t&>();
  const auto is_one = [](const Json& node) { return node.value("kind", "") == "nodemanager"; };
  const auto first = std::ranges::find_if(all, is_one);
  if (first == all.end()) return "";
  return compose("A nodemanager runs only YARN applications. Not enforced or kept there: {}\n",
                 join(first->at("not_enforced").get<std::vector<std::string>>(), ", "));
}

std::string nodes_text(const Json& nodes) {
  Table table{"NAME", "STATE", "RESERVED CORES>", "MEMORY>", "TASKS>",  "RESOURCES",
              "RACK", "ZONE",  "LABELS",          "KIND",    "SERVICES"};
  std::string notes;
  for (const Json& node : nodes) {
    const Json& used = node.at("used");
    table.add({cell(node.at("name")), cell(node.at("state")),
               cell(used.at("cores")) + " of " + cell(node.at("cores")),
               format_mib(used.at("memory_mib")) + " of " + format_mib(node.at("memory_mib")),
               cell(used.at("tasks")) + " of " + cell(node.at("max_tasks")), named_use_text(node),
               cell(node.at("rack")), cell(node.at("zone")), names_text(node.at("labels")),
               node.value("kind", "agent"), services_text(node)});
    if (!state_meaning(node).empty()) notes += state_line(node);
  }
  notes += node_managers_note(nodes);
  return coloured_table(table) + (notes.empty() ? "" : "\n" + notes);
}

std::string tenants_text(const Json& tasks) {
  Table table{"JOB>",    "NAME",      "TASK",  "USER", "QUEUE", "RESERVED CORES>",
              "MEMORY>", "RESOURCES", "TIME>", "UNTIL"};
  for (const Json& task : tasks) {
    const Json& until = task.at("until");
    table.add({cell(task.at("job")), cell(task.at("name")),
               task.at("job").is_null() ? "-" : task_name(task), cell(task.at("user")),
               cell(task.at("queue")), cell(task.at("cores")), format_mib(task.at("memory_mib")),
               amounts_text(task.at("resources")),
               run_time_text(task.at("started_at").get<double>(), std::nullopt),
               until.is_null() ? "-" : local_time(until)});
  }
  return table.render();
}

Result<int> print_one_node(Client& client, const std::string& name, bool as_json) {
  Json found = TRY(client.get("/nodes/tasks?node=" + escape_for_url(name)));
  Json& node = found.at("node");
  const Json& tasks = found.at("tasks");
  const std::int64_t hidden = found.at("hidden_tasks");
  if (as_json) {
    node.update({{"tasks", tasks}, {"hidden_tasks", hidden}});
    return print_json(node);
  }
  std::string text = nodes_text(Json::array({node})) + "\n";
  if (!tasks.empty()) text += tenants_text(tasks);
  if (hidden > 0) text += compose("Not listed: {} of other users.\n", counted(hidden, "task"));
  if (tasks.empty() && hidden == 0) text += "Nothing runs there.\n";
  return print(text);
}

}  // namespace

Result<int> nodes_command(const Options& options) {
  Client client = TRY(Client::connect(options.dir));
  if (options.node) return print_one_node(client, *options.node, options.json);
  const Json nodes = TRY(client.get("/nodes")).at("nodes");
  if (options.json) return print_json(nodes);
  if (nodes.empty()) print_note("no node has joined; `heddle join-token` shows how one does");
  return print(nodes_text(nodes));
}

Result<int> node_command(const Options& options) {
  const std::string& action = options.action;
  if (action != "drain" && action != "resume" && action != "remove") {
    return invalid(quote(action) + " is not something to do with a node",
                   "write drain, resume or remove");
  }
  if (options.deadline && action != "drain") {
    return invalid("--deadline is only for drain", "leave it out");
  }
  if (options.keep_token && action != "remove") {
    return invalid("--keep-token is only for remove", "leave it out");
  }
  Json request{{"node", bytes_to_json(*options.node)}};
  if (options.keep_token) request["keep_token"] = true;
  if (options.deadline) request["deadline"] = bytes_to_json(*options.deadline);
  const Json node =
      TRY(TRY(Client::connect(options.dir)).send("POST", "/nodes/" + action, request)).at("node");
  if (options.json) return print_json(node);
  return print(node.is_null() ? compose("{} is removed\n", printable(*options.node))
                              : state_line(node));
}

}  // namespace heddle
