#include "yarn/rm/clients/label_calls.h"

#include <algorithm>

#include "yarn/records/parse_message.h"
#include "yarn/translate/nodes.h"
#include "yarn/translate/placement.h"

namespace heddle::yarn {

Names known_labels(const ClusterView& view) {
  const std::vector<std::string>& exclusive = view.cluster().exclusive_labels;
  Names labels(exclusive.begin(), exclusive.end());
  for (const NodeView& node : view.nodes()) {
    labels.insert(node.spec.labels.begin(), node.spec.labels.end());
  }
  return labels;
}

Result<> get_labels(const ClientCall& call) {
  const ClusterView& view = call.cluster.manager.view();
  const std::vector<std::string>& exclusive = view.cluster().exclusive_labels;
  pb::GetClusterNodeLabelsResponseProto answer;
  for (const std::string& name : known_labels(view)) {
    pb::NodeLabelProto& label = *answer.add_labels();
    label.set_name(name);
    label.set_exclusive(std::ranges::count(exclusive, name) > 0);
  }
  return call.answer(answer);
}

Result<> get_labels_by_node(const ClientCall& call) {
  pb::GetNodesToLabelsResponseProto answer;
  for (const NodeView& node : call.cluster.manager.view().nodes()) {
    if (node.spec.labels.empty()) continue;
    pb::NodeIdToLabelsProto& entry = *answer.add_nodes();
    *entry.mutable_node() = node_id(call.cluster.site, node.spec);
    entry.mutable_labels()->Assign(node.spec.labels.begin(), node.spec.labels.end());
  }
  return call.answer(answer);
}

Result<> get_nodes_by_label(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::GetLabelsToNodesRequestProto>(call.request));
  std::map<std::string, pb::LabelsToNodeIdsProto> by_label;
  for (const NodeView& node : call.cluster.manager.view().nodes()) {
    for (const std::string& label : node.spec.labels) {
      if (!allows(request.labels(), label)) continue;
      *by_label[label].add_nodes() = node_id(call.cluster.site, node.spec);
    }
  }
  pb::GetLabelsToNodesResponseProto answer;
  for (auto& [label, entry] : by_label) {
    entry.set_label(label);
    *answer.add_labels() = std::move(entry);
  }
  return call.answer(answer);
}

}  // namespace heddle::yarn
