#pragma once

// The calls of ApplicationClientProtocol about queues and labels, and an application's place.

#include "yarn/rm/clients/client_call.h"
#include "yarn/translate/placement.h"

namespace heddle::yarn {

// What the max_task of the queue leaves of the largest container.
pb::ResourceProto largest_in_queue(const Cluster& cluster, std::string_view path);
// The root, with all beneath it.
pb::QueueInfoProto describe_queues(const ClusterView& view);
// By QueueId.
std::vector<double> capacities_mib(const ClusterView& view);

Result<> get_queue(const ClientCall& call);
Result<> get_queue_rights(const ClientCall& call);
Result<> update_priority(const ClientCall& call);
Result<> move_application(const ClientCall& call);

// The calls of ApplicationClientProtocol about node labels.

// Those that a node has, and the exclusive ones.
Names known_labels(const ClusterView& view);

Result<> get_labels(const ClientCall& call);
Result<> get_labels_by_node(const ClientCall& call);
Result<> get_nodes_by_label(const ClientCall& call);

}  // namespace heddle::yarn
