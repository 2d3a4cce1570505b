#pragma once

#include "yarn/ipc/rpc.h"
#include "yarn/translate/reports.h"

namespace heddle::yarn {

// ContainerManagementProtocol: how a master starts, stops and asks after its containers. The caller
// has checked that the call is from the job's running master.
Result<> handle_container_call(const Cluster& cluster, const JobRecord& record, const RpcCall& call,
                               const RpcReply& reply);

}  // namespace heddle::yarn
