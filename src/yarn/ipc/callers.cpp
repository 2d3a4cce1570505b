#include "yarn/ipc/callers.h"

#include "auth/claimed_names.h"
#include "auth/forwarders.h"
#include "auth/kerberos/kerberos.h"
#include "core/lifecycle/service_access.h"
#include "os/identity.h"
#include "yarn/ipc/sasl_server.h"

namespace heddle::yarn {
namespace {

Result<RpcCaller> identify_unproven(const Stranger& stranger) {
  if (stranger.kerberos) return refuse_simple_login();
  Peer peer = stranger.peer;
  peer.may_be_forwarded = peer.uid == 0U && !root_speaks_for_itself(peer.inode);
  if (stranger.context.protocol() != kTrackerProtocol) {
    const ClaimedNames claim{.user = stranger.context.user().effective(),
                             .real_user = stranger.context.user().real()};
    return TRY(identify_claimant(stranger.config, peer, claim));
  }
  TRY(check_may_be_node(stranger.config, peer));
  return peer;
}

// A name in the context that is not the login's own is an impersonation.
Result<Login> with_impersonation(const Stranger& stranger) {
  Login login = stranger.login;
  const std::string& named = stranger.context.user().effective();
  if (named.empty() || named == login.name) return login;
  if (login.method == LoginMethod::kToken) {
    return forbidden(compose("the token is {}'s, and its holder may not act for {}",
                             quote(login.name), quote(named)),
                     "log in with Kerberos to act for others");
  }
  login.real_name = std::exchange(login.name, named);
  return login;
}

Result<> check_is_node_manager(const Stranger& stranger, const Login& login) {
  const std::optional<std::string>& setting = stranger.kerberos->node_manager_principal;
  if (!setting) {
    return forbidden("this cluster takes no NodeManagers",
                     "have an administrator set node_manager_principal under [kerberos]");
  }
  if (login.method != LoginMethod::kKerberos || !login.real_name.empty()) {
    return forbidden("a NodeManager must log in as itself, with Kerberos",
                     "set yarn.nodemanager.principal and yarn.nodemanager.keytab");
  }
  const Principal shown = TRY(parse_principal(login.name));
  Principal wanted = TRY(parse_principal(*setting));
  if (wanted.realm.empty()) wanted.realm = stranger.logins->principal.realm;
  if (shown.host.empty() || shown != wanted.on_host(shown.host)) {
    return forbidden(compose("{} is not a NodeManager's principal, which is {}", quote(login.name),
                             quote(wanted.text())),
                     "mend yarn.nodemanager.principal, or node_manager_principal under [kerberos]");
  }
  if (wanted.has_host_pattern() && !calls_from(stranger.peer, shown.host)) {
    return forbidden(
        compose("{} is calling from {}, which is no address of {}", quote(login.name),
                stranger.peer.address, quote(shown.host)),
        "give each NodeManager its own machine's keytab, or mend the name's DNS entry");
  }
  if (!stranger.kerberos->service_acls.contains(RpcService::kTracker)) return {};
  // It runs nothing here, so it needs an account only to be in a group.
  const std::string name = TRY(stranger.logins->rules.user_of(login.name));
  const Result<User> account = look_up_user(name);
  if (!account && account.error().code == ErrorCode::kUnavailable) return fail(account.error());
  return check_service_acl(*stranger.kerberos, RpcService::kTracker,
                           account.value_or(User{.name = name}));
}

// As in YARN, whoever has the manager's keytab may use `yarn rmadmin`.
bool is_manager_as_admin(const Stranger& stranger, const Login& login) {
  return stranger.context.protocol() == kAdminProtocol && login.method == LoginMethod::kKerberos &&
         login.real_name.empty() && login.name == stranger.logins->principal.text();
}

Result<RpcCaller> identify_proven(const Stranger& stranger, const Login& login) {
  if (stranger.context.protocol() == kTrackerProtocol) {
    TRY(check_is_node_manager(stranger, login));
    return stranger.peer;
  }
  if (is_manager_as_admin(stranger, login)) {
    User own = TRY(this_user());
    own.way = Way::kYarnRpc;
    own.address = stranger.peer.address;
    own.proxy = login.name;
    return own;
  }
  const NameRules& rules = stranger.logins->rules;
  const ClaimedNames names{
      .user = TRY(rules.user_of(login.name)),
      .real_user = login.real_name.empty() ? "" : TRY(rules.user_of(login.real_name))};
  const auto identify =
      login.method == LoginMethod::kToken ? identify_by_token : identify_by_ticket;
  return TRY(identify(stranger.config, stranger.peer, names));
}

}  // namespace

Result<KnownCaller> identify_caller(const Stranger& stranger) {
  if (stranger.login.method == LoginMethod::kSimple) {
    return KnownCaller{.caller = TRY(identify_unproven(stranger))};
  }
  if (!stranger.kerberos) return forbidden("users' tokens need Kerberos", "connect without one");
  const Login login = TRY(with_impersonation(stranger));
  return KnownCaller{.caller = TRY(identify_proven(stranger, login)), .login = login};
}

}  // namespace heddle::yarn
