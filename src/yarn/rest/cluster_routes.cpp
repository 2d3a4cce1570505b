// The cluster, its nodes and their labels.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "yarn/rest/views.h"
#include "yarn/rm/clients/client_call.h"
#include "yarn/rm/clients/cluster_calls.h"
#include "yarn/translate/nodes.h"

namespace heddle::rest {
namespace {

constexpr std::size_t kNodesPerStep = 10;

Json app_counts(const EndCounts& ends, const Load& load) {
  return {{"appsSubmitted", ends.submitted()},
          {"appsCompleted", ends.ended(pb::FINISHED)},
          {"appsFailed", ends.ended(pb::FAILED)},
          {"appsKilled", ends.ended(pb::KILLED)},
          {"appsRunning", load.running_apps},
          {"appsPending", load.active_apps + load.pending_apps - load.running_apps},
          {"containersPending", load.pending.tasks},
          {"pendingMB", load.pending.memory_mib},
          {"pendingVirtualCores", load.pending.millicores / 1000}};
}

// No container is ever reserved, and no node is reported as rebooted or shut down.
Json room_counts(const ClusterView& view) {
  const pb::YarnClusterMetricsProto nodes = yarn::count_nodes(view);
  Resources used;
  for (const NodeView& node : view.nodes()) used += node.used;
  const Resources total = yarn::capacity_in_service(view);
  const Resources free = total - used;
  return {{"totalMB", total.memory_mib},
          {"allocatedMB", used.memory_mib},
          {"availableMB", std::max<std::int64_t>(free.memory_mib, 0)},
          {"reservedMB", 0},
          {"totalVirtualCores", total.millicores / 1000},
          {"allocatedVirtualCores", used.millicores / 1000},
          {"availableVirtualCores", std::max<std::int64_t>(free.millicores / 1000, 0)},
          {"reservedVirtualCores", 0},
          {"containersAllocated", used.tasks},
          {"containersReserved", 0},
          {"totalNodes", nodes.nodes() + nodes.lost_nodes() + nodes.decommissioned_nodes()},
          {"activeNodes", nodes.active_nodes()},
          {"lostNodes", nodes.lost_nodes()},
          {"unhealthyNodes", nodes.unhealthy_nodes()},
          {"decommissioningNodes", nodes.decommissioning_nodes()},
          {"decommissionedNodes", nodes.decommissioned_nodes()},
          {"rebootedNodes", 0},
          {"shutdownNodes", 0}};
}

Result<NodeView> node_in_path(const Call& call) {
  const std::string& id = call.names[0];
  for (NodeView& node : yarn::known_nodes(call.view())) {
    if (id == node.spec.name ||
        id == yarn::to_text(yarn::node_id(call.cluster().site, node.spec))) {
      return std::move(node);
    }
  }
  const bool has_form =
      id.find(':') != std::string::npos && parse_number<std::int32_t>(id.substr(id.rfind(':') + 1));
  return fail(
      {.code = has_form ? ErrorCode::kNotFound : ErrorCode::kInvalid,
       .cause = has_form ? "there is no node " + quote(id) : quote(id) + " is not a node id",
       .remedy = "take a HOST:PORT from /ws/v1/cluster/nodes"});
}

pb::NodeReportProto report_of(const Call& call, const NodeView& node) {
  return yarn::node_report(call.cluster().site, call.view(), node, wall_time());
}

// A list of nodes in the making. It shows them as they were at its first step.
class NodeList {
 public:
  explicit NodeList(std::vector<pb::NodeStateProto> states) : states_(std::move(states)) {}

  Result<bool> step(const Call& call) {
    if (items_.empty()) find_nodes(call);
    const std::size_t end = std::min(items_.size() + kNodesPerStep, nodes_.size());
    while (items_.size() < end) {
      const auto& [spec, report] = nodes_[items_.size()];
      items_.push_back(call.reply.item("node", node_view(spec, report)));
    }
    if (end < nodes_.size()) return false;
    call.reply.list("nodes", "node", {items_.begin(), items_.end()});
    return true;
  }

 private:
  void find_nodes(const Call& call) {
    for (NodeView& node : yarn::known_nodes(call.view())) {
      if (pb::NodeReportProto report = report_of(call, node);
          yarn::allows(states_, report.state())) {
        nodes_.emplace_back(std::move(node.spec), std::move(report));
      }
    }
  }

  std::vector<pb::NodeStateProto> states_;
  std::vector<std::pair<NodeSpec, pb::NodeReportProto>> nodes_;
  std::vector<std::string> items_;
};

Json label_view(const Call& call, const std::string& name) {
  return {{"name", name},
          {"exclusivity", std::ranges::count(call.view().cluster().exclusive_labels, name) > 0}};
}

template <class Names>
Json labels_view(const Call& call, const Names& names) {
  Json labels = Json::array();
  for (const std::string& name : names) labels.push_back(label_view(call, name));
  return {{"nodeLabelInfo", labels}};
}

}  // namespace

Handled get_info(const Call& call) {
  return call.reply.named("clusterInfo", info_view(call.daemon.started, "ACTIVE"));
}

// "dr.who" is YARN's name for a caller who is not known.
Handled get_user_info(const Call& call) {
  return call.reply.bare("clusterUserInfo",
                         {{"rmLoginUser", call.daemon.auth.grant.user.name},
                          {"requestedUser", call.caller ? call.caller->name : "dr.who"}});
}

Handled get_metrics(const Call& call) {
  return call.in_steps([census = Census(call.cluster(), call.reader),
                        has_ends = false](const Call& later) mutable -> Result<bool> {
    has_ends = has_ends || TRY(later.ends.step());
    if (!has_ends || !TRY(census.step())) return false;
    Json metrics = room_counts(later.view());
    metrics.update(app_counts(later.ends, census.of_queue(std::string(kRootPath))));
    later.reply.named("clusterMetrics", metrics);
    return true;
  });
}

Handled list_nodes(const Call& call) {
  std::vector<pb::NodeStateProto> states;
  for (const std::string& word : call.target.words("states")) {
    states.push_back(TRY(parse_node_state(word)));
  }
  return call.in_steps(std::bind_front(&NodeList::step, std::make_shared<NodeList>(states)));
}

Handled get_node(const Call& call) {
  const NodeView node = TRY(node_in_path(call));
  return call.reply.named("node", node_view(node.spec, report_of(call, node)));
}

Handled get_labels(const Call& call) {
  return call.reply.bare("nodeLabelsInfo", labels_view(call, yarn::known_labels(call.view())));
}

Handled get_labels_of_node(const Call& call) {
  return call.reply.bare("nodeLabelsInfo", labels_view(call, TRY(node_in_path(call)).spec.labels));
}

Handled get_labels_by_node(const Call& call) {
  return call.ask<pb::GetNodesToLabelsResponseProto>(
      "getNodeToLabels", pb::Nothing(),
      [](const Call& later, const pb::GetNodesToLabelsResponseProto& answer) {
        Json entries = Json::array();
        for (const pb::NodeIdToLabelsProto& node : answer.nodes()) {
          entries.push_back(
              {{"key", yarn::to_text(node.node())}, {"value", labels_view(later, node.labels())}});
        }
        return later.reply.bare("nodeToLabelsInfo", {{"nodeToLabels", {{"entry", entries}}}});
      });
}

Handled get_nodes_by_label(const Call& call) {
  pb::GetLabelsToNodesRequestProto request;
  for (const std::string& label : call.target.words("labels")) request.add_labels(label);
  return call.ask<pb::GetLabelsToNodesResponseProto>(
      "getLabelsToNodes", request,
      [](const Call& later, const pb::GetLabelsToNodesResponseProto& answer) {
        Json entries = Json::array();
        for (const pb::LabelsToNodeIdsProto& label : answer.labels()) {
          Json nodes = Json::array();
          for (const pb::NodeIdProto& node : label.nodes()) nodes.push_back(yarn::to_text(node));
          entries.push_back(
              {{"key", label_view(later, label.label())}, {"value", {{"nodes", nodes}}}});
        }
        return later.reply.bare("labelsToNodesInfo", {{"labelsToNodes", {{"entry", entries}}}});
      });
}

}  // namespace heddle::rest
