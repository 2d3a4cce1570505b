#pragma once

// What a NodeManager says, in heddle's words, and what it is sent to start a master.

#include <string>
#include <vector>

#include "base/error.h"
#include "core/model/node_link.h"
#include "yarn/ipc/rpc.h"
#include "yarn/ipc/rpc_client.h"
#include "yarn/ipc/tokens.h"
#include "yarn/proto/tracker.pb.h"

namespace heddle::yarn {

constexpr std::int32_t kStoppedByMaster = -105;

// For NodeRecord::key. An address is all that tells one NodeManager from another of its name.
std::string holder_at(const Peer& peer);
bool is_node_managers_key(std::string_view key);

// Without its containers and applications.
Result<NodeReport> report_of(const pb::RegisterNodeManagerRequestProto& registration,
                             const Peer& peer);
Result<std::vector<std::string>> labels_in(const pb::NodeLabelsProto& own);
std::string trouble_in(const pb::NodeHealthStatusProto& health);
pb::ContainerStatusProto status_of(const pb::NMContainerStatusProto& held);

// Of a container that is complete.
Outcome outcome_of(const pb::ContainerStatusProto& status, bool was_told_to_stop);
// Of a master that never shows up in a heartbeat, although its start had this answer.
Outcome outcome_of_start(const Result<std::string>& answer, Time now);

OutgoingCall start_of_master(const NodeSeal& seal, const Launch& launch, Time now);

}  // namespace heddle::yarn
