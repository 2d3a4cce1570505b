#include "auth/claimed_names.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "core/lifecycle/access.h"
#include "os/identity.h"

namespace heddle {
namespace {

bool is_trusted(const YarnConfig& config, const std::string& address) {
  return std::ranges::any_of(config.trusted_networks,
                             [&](const Subnet& network) { return network.holds(address); });
}

Result<User> identify_local(const YarnConfig& config, std::uint32_t uid,
                            const std::string& claimed) {
  User user = TRY(look_up_user(uid));
  if (claimed.empty() || claimed == user.name) return user;
  TRY(check_may_impersonate(user, claimed, config.proxy_users));
  User other = TRY(look_up_user(claimed));
  TRY(check_may_become(user, other));
  other.proxy = user.name;
  return other;
}

Result<User> identify_remote(const YarnConfig& config, const std::string& address,
                             const std::string& claimed) {
  if (!is_trusted(config, address)) {
    return forbidden(compose("YARN's simple mode proves no identity from another machine, and "
                             "{} is not in a trusted network",
                             address),
                     "work on the manager's machine, or have an administrator add the "
                     "network to trusted_networks under [yarn]; Kerberos is not supported");
  }
  Result<User> user = look_up_user(claimed);
  if (!user && user.error().code == ErrorCode::kUnavailable) return user;
  if (!user || user->name != claimed) {
    return forbidden(quote(claimed) + " has no account on the manager's machine",
                     "ask an administrator for one");
  }
  TRY(check_may_be_claimed(*user));
  return user;
}

// An administrator who trusts loopback vouches for all who reach this machine's tunnels and
// proxies.
Result<> check_forwarder(const YarnConfig& config, const Peer& peer) {
  if (is_loopback(peer.address) && is_trusted(config, peer.address)) return {};
  return forbidden(
      "this connection comes from a root process that may be passing on another's, as a tunnel or "
      "a proxy does, so the kernel cannot say who is calling",
      "connect directly, or run the tunnel or the client as an ordinary user");
}

User over_rpc(User user) {
  user.way = Way::kYarnRpc;
  return user;
}

}  // namespace

Result<User> identify_claimant(const YarnConfig& config, const Peer& peer,
                               const std::string& claimed) {
  if (peer.may_be_forwarded) {
    TRY(check_forwarder(config, peer));
    return over_rpc(TRY(identify_remote(config, peer.address, claimed)));
  }
  if (peer.uid) return over_rpc(TRY(identify_local(config, *peer.uid, claimed)));
  // Or a user here could shed their identity, by closing their end before the kernel is asked.
  if (!is_own_address(peer.address)) {
    return over_rpc(TRY(identify_remote(config, peer.address, claimed)));
  }
  return forbidden("the kernel cannot say who owns this connection",
                   "connect from this machine, on a kernel with socket diagnostics (tcp_diag)");
}

Result<> check_may_be_node(const YarnConfig& config, const Peer& peer) {
  if (peer.may_be_forwarded) return check_forwarder(config, peer);
  if (peer.uid == 0U || peer.uid == ::geteuid() || is_trusted(config, peer.address)) return {};
  return forbidden(
      compose("a NodeManager proves no identity, and {} is not in a trusted network", peer.address),
      compose("{}have an administrator add the address to trusted_networks under [yarn]",
              peer.uid ? "run it as the manager's user, or " : ""));
}

}  // namespace heddle
