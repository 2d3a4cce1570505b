#include <nlohmann/json.hpp>

#include "api/routes/routes.h"
#include "api/views/report_views.h"
#include "api/views/views.h"
#include "auth/keyring.h"
#include "codec/fields.h"
#include "codec/json_values.h"
#include "core/lifecycle/access.h"
#include "manager/audited_changes.h"

namespace heddle {
namespace {

struct NodeRequest {
  std::string name;
  std::optional<Duration> deadline;
  bool keeps_token = false;
};

// A node's name may hold anything, so it goes in the body.
Result<NodeRequest> read_node_request(Call& call, std::string_view action) {
  TRY(check_admin(call.api.manager.view().cluster(), call.caller, "change a node"));
  const Json body = TRY(parse_json(call.request.body));
  NodeRequest request;
  Fields fields(body);
  fields.read("node", request.name, as_name);
  if (action == "drain") fields.read("deadline", request.deadline, as_duration(Duration::zero()));
  if (action == "remove") fields.read("keep_token", request.keeps_token, as_bool);
  TRY(fields.finish());
  if (request.name.empty()) return invalid("no node is named", R"(send {"node": NAME})");
  return request;
}

// With the node as it then is, or null if it is gone.
Reply<> answer_with_node(const Call& call, const std::string& name) {
  return call.answer_later([&manager = call.api.manager, name](const Result<>& /*stored*/) {
    const std::vector<NodeView> nodes = manager.view().nodes();
    const auto node =
        std::ranges::find(nodes, name, [](const NodeView& view) { return view.spec.name; });
    return Json{{"node", node == nodes.end() ? Json() : node_view(*node)}};
  });
}

void change_node(const Call& call, const char* action, const std::string& name,
                 const std::function<Result<>(Control&, Time)>& change) {
  const auto make = [&](Control& control, Time now) -> Result<> {
    AuditValues before = audited::state_of_node(control.view(), name);
    TRY(change(control, now));
    call.api.manager.audit(call.caller, {.action = action,
                                         .target = name,
                                         .before = std::move(before),
                                         .after = audited::state_of_node(control.view(), name)});
    return {};
  };
  call.api.manager.change(make, answer_with_node(call, name));
}

}  // namespace

Handled get_nodes(Call& call) {
  return call.answer({{"nodes", array_of(call.api.manager.view().nodes(), node_view)}});
}

Handled get_node_tasks(Call& call) {
  const std::string name = call.query.decoded("node");
  TRY(call.query.finish());
  if (name.empty()) return invalid("no node is named", "add ?node=NAME");
  const NodeTenants found = TRY(tenants_of(call.api.manager.view(), name, call.caller));
  return call.answer({{"node", node_view(found.node)},
                      {"tasks", array_of(found.tenants, tenant_view)},
                      {"hidden_tasks", found.hidden}});
}

Handled drain_node(Call& call) {
  const NodeRequest wanted = TRY(read_node_request(call, "drain"));
  change_node(call, "node.drain", wanted.name, [&](Control& control, Time now) {
    return control.nodes().drain(
        wanted.name, wanted.deadline ? std::optional(now + *wanted.deadline) : std::nullopt);
  });
  return nullptr;
}

Handled resume_node(Call& call) {
  const NodeRequest wanted = TRY(read_node_request(call, "resume"));
  change_node(call, "node.resume", wanted.name,
              [&](Control& control, Time /*now*/) { return control.nodes().resume(wanted.name); });
  return nullptr;
}

Handled remove_node(Call& call) {
  const NodeRequest wanted = TRY(read_node_request(call, "remove"));
  Manager& manager = call.api.manager;
  Keyring* const keyring = call.api.auth.keyring;
  const NodeLife* const node = manager.view().find_node(wanted.name);
  const bool shuts_out = keyring != nullptr && !wanted.keeps_token && node != nullptr &&
                         node->record.spec.kind == NodeKind::kAgent;
  manager.remove_node(
      call.caller, wanted.name,
      [=, caller = call.caller, now = call.api.loop.now(),
       answer = answer_with_node(call, wanted.name)](const Result<>& removed) {
        answer(removed && shuts_out ? keyring->shut_out_node(wanted.name, now, caller) : removed);
      });
  manager.flush();  // Or the agent, which is dismissed at once, could join again before that.
  return nullptr;
}

}  // namespace heddle
