#include "auth/claimed_names.h"

#include <unistd.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "core/lifecycle/access.h"
#include "os/host_names.h"
#include "os/identity.h"

namespace heddle {
namespace {

bool is_trusted(const YarnConfig& config, const std::string& address) {
  return std::ranges::any_of(config.trusted_networks,
                             [&](const Subnet& network) { return network.holds(address); });
}

bool is_on_its_hosts(const ProxyUser& proxy, const Peer& peer) {
  return proxy.hosts.empty() || std::ranges::any_of(proxy.hosts, std::bind_front(calls_from, peer));
}

Result<User> impersonate(const YarnConfig& config, const Peer& peer, const User& caller,
                         const std::string& claimed) {
  if (claimed.empty() || claimed == caller.name) return caller;
  TRY(check_may_impersonate(caller, claimed, config.proxy_users));
  const ProxyUser* const proxy = find_proxy_user(config.proxy_users, caller.name);
  if (caller.uid != 0 && proxy != nullptr && !is_on_its_hosts(*proxy, peer)) {
    return forbidden(
        compose("{} may not act for others from {}", quote(caller.name), peer.address),
        "have an administrator add the machine to its hosts in proxy_users under [yarn]");
  }
  User other = TRY(look_up_user(claimed));
  TRY(check_may_become(caller, other, config.proxy_users));
  other.proxy = caller.name;
  return other;
}

Result<User> identify_local(const YarnConfig& config, const Peer& peer, std::uint32_t uid,
                            const ClaimedNames& claim) {
  User caller = TRY(look_up_user(uid));
  // A service that root runs with HADOOP_USER_NAME is that proxy user, with its rights and limits.
  if (uid == 0 && find_proxy_user(config.proxy_users, claim.real_user) != nullptr) {
    caller = TRY(look_up_user(claim.real_user));
  }
  return impersonate(config, peer, caller, claim.user);
}

Result<User> believe_name(const YarnConfig& config, const Peer& peer, const std::string& name) {
  Result<User> user = look_up_user(name);
  if (!user && user.error().code == ErrorCode::kUnavailable) return user;
  if (!user || user->name != name) {
    return forbidden(quote(name) + " has no account on the manager's machine",
                     "ask an administrator for one");
  }
  const ProxyUser* const proxy = find_proxy_user(config.proxy_users, name);
  TRY(check_may_be_claimed(*user, std::ranges::count(config.system_users, name) > 0 ||
                                      (proxy != nullptr && is_on_its_hosts(*proxy, peer))));
  return user;
}

Result<User> believe_names(const YarnConfig& config, const Peer& peer, const ClaimedNames& claim) {
  Result<User> user = believe_name(config, peer, claim.user);
  if (!user || claim.real_user.empty()) return user;
  return impersonate(config, peer, TRY(believe_name(config, peer, claim.real_user)), claim.user);
}

Result<User> identify_remote(const YarnConfig& config, const Peer& peer,
                             const ClaimedNames& claim) {
  if (!is_trusted(config, peer.address)) {
    return forbidden(compose("YARN's simple mode proves no identity from another machine, and "
                             "{} is not in a trusted network",
                             peer.address),
                     "work on the manager's machine, or have an administrator add the "
                     "network to trusted_networks under [yarn], or set up Kerberos");
  }
  return believe_names(config, peer, claim);
}

// An administrator who trusts loopback vouches for all who reach this machine's tunnels and
// proxies.
Result<> check_forwarder(const YarnConfig& config, const Peer& peer) {
  if (is_loopback(peer.address) && is_trusted(config, peer.address)) return {};
  return forbidden(
      "this connection comes from a root process that may be passing on another's, as a tunnel or "
      "a proxy does, so the kernel cannot say who is calling",
      "connect directly, or run the tunnel as an ordinary user; a client of root's that is not "
      "Hadoop's own needs HEDDLE_ROOT_CLIENT=1 in its environment");
}

User over_rpc(const Peer& peer, User user) {
  user.way = Way::kYarnRpc;
  user.address = peer.address;
  return user;
}

}  // namespace

bool calls_from(const Peer& peer, const std::string& host) {
  const bool is_here = is_own_address(peer.address);
  if (host.find('/') != std::string::npos) {
    const Result<Subnet> network = parse_subnet(host);
    return network && std::ranges::any_of(is_here ? own_addresses() : std::vector{peer.address},
                                          std::bind_front(&Subnet::holds, *network));
  }
  return std::ranges::any_of(addresses_of(host), [&](const std::string& address) {
    const Result<Subnet> alone = parse_subnet(address);
    return is_here ? is_own_address(address) : alone && alone->holds(peer.address);
  });
}

Result<User> identify_claimant(const YarnConfig& config, const Peer& peer,
                               const ClaimedNames& claim) {
  if (peer.may_be_forwarded) {
    TRY(check_forwarder(config, peer));
    return over_rpc(peer, TRY(identify_remote(config, peer, claim)));
  }
  if (peer.uid) return over_rpc(peer, TRY(identify_local(config, peer, *peer.uid, claim)));
  // Or a user here could shed their identity, by closing their end before the kernel is asked.
  if (!is_own_address(peer.address)) {
    return over_rpc(peer, TRY(identify_remote(config, peer, claim)));
  }
  return forbidden("the kernel cannot say who owns this connection",
                   "connect from this machine, on a kernel with socket diagnostics (tcp_diag)");
}

Result<User> identify_by_ticket(const YarnConfig& config, const Peer& peer,
                                const ClaimedNames& names) {
  return over_rpc(peer, TRY(believe_names(config, peer, names)));
}

Result<User> identify_by_token(const YarnConfig& config, const Peer& peer,
                               const ClaimedNames& names) {
  User user = TRY(believe_name(config, peer, names.user));
  if (names.real_user != user.name) user.proxy = names.real_user;
  return over_rpc(peer, std::move(user));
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
