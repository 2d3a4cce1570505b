#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "yarn/tracker/node_manager.h"

namespace heddle::yarn {

// ResourceTracker: how Hadoop's NodeManagers join, report and leave.
class TrackerProtocol {
 public:
  TrackerProtocol(EventLoop& loop, const Cluster& cluster) : loop_(loop), cluster_(cluster) {}

  // identify_caller() has let the peer in as a node.
  Result<> handle(const Peer& peer, const RpcCall& call, const RpcReply& reply);

  // Null if it has not registered with this leader, or has since left.
  [[nodiscard]] const NodeSeal* find_seal(const std::string& node) const;

 private:
  Result<> register_node(const Peer& peer, const pb::RegisterNodeManagerRequestProto& registration,
                         const RpcReply& reply);
  void refuse(const Peer& peer, const Error& why, const RpcReply& reply);
  Result<std::string> answer_heartbeat(const Peer& peer,
                                       const pb::NodeHeartbeatRequestProto& heartbeat);
  // Null unless it has joined, from that address.
  [[nodiscard]] NodeManager* find(const Peer& peer, const pb::NodeIdProto& id) const;

  EventLoop& loop_;
  const Cluster& cluster_;
  std::unordered_map<std::string, std::shared_ptr<NodeManager>> nodes_;
  std::string last_refusal_;
};

}  // namespace heddle::yarn
