#pragma once

#include "manager/manager.h"
#include "yarn/ipc/rpc.h"
#include "yarn/translate/reports.h"

namespace heddle::yarn {

// ResourceManagerAdministrationProtocol: the calls of `yarn rmadmin`.
Result<> handle_admin_call(const Cluster& cluster, const Reload& reload, const User& caller,
                           const RpcCall& call, const RpcReply& reply);

}  // namespace heddle::yarn
