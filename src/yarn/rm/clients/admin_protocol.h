#pragma once

#include <functional>

#include "api/api.h"
#include "yarn/ipc/rpc.h"
#include "yarn/rm/reports.h"

namespace heddle::yarn {

using Reload = std::function<Result<Reloaded>(const User& caller)>;

// ResourceManagerAdministrationProtocol: the calls of `yarn rmadmin`.
Result<> handle_admin_call(const Cluster& cluster, const Reload& reload, const User& caller,
                           const RpcCall& call, const RpcReply& reply);

}  // namespace heddle::yarn
