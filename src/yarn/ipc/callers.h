#pragma once

#include <string>

#include "config/daemon_config.h"
#include "yarn/ipc/rpc.h"

namespace heddle::yarn {

// Who a caller is who shows no token, and only claims a name. On this machine the kernel's word
// counts, whatever address the caller came by. Elsewhere the claim does, on a trusted network.
Result<User> identify(const YarnConfig& config, const Peer& peer, const std::string& claimed);

// A NodeManager is given containers, with their users' credentials, and proves no identity.
Result<> check_may_be_node(const YarnConfig& config, const Peer& peer);

}  // namespace heddle::yarn
