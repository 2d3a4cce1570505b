#pragma once

// The calls of ApplicationClientProtocol about queues, and an application's place in them.

#include "yarn/rm/clients/client_call.h"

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

}  // namespace heddle::yarn
