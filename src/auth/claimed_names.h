#pragma once

// Hadoop's simple mode, in which a caller only says who it is. Naming it may block on the user
// database, and on a name server.

#include <string>

#include "base/user.h"
#include "config/daemon_config.h"
#include "net/socket_owner.h"

namespace heddle {

struct ClaimedNames {
  std::string user;
  std::string real_user;  // Set by a client that acts for `user`, as with --proxy-user.
};

// Who a caller is who shows no token, and only claims a name. On this machine the kernel's word
// counts, whatever address the caller came by, unless a root process only forwards the connection.
// Elsewhere the claim does, on a trusted network.
Result<User> identify_claimant(const YarnConfig& config, const Peer& peer,
                               const ClaimedNames& claim);

// Who a caller is whose names Kerberos or a token vouches for. The rules are those for a trusted
// network: nobody is root, and a system account must be let in. A token's proxy user was checked
// when it fetched the token, which may be used from anywhere.
Result<User> identify_by_ticket(const YarnConfig& config, const Peer& peer,
                                const ClaimedNames& names);
Result<User> identify_by_token(const YarnConfig& config, const Peer& peer,
                               const ClaimedNames& names);

// `host` is a name, an address or a network. A caller on this machine counts as calling from all of
// its addresses, since it may reach the daemon by loopback alone.
bool calls_from(const Peer& peer, const std::string& host);

// A NodeManager is given containers, with their users' credentials, and proves no identity.
Result<> check_may_be_node(const YarnConfig& config, const Peer& peer);

}  // namespace heddle
