#include "yarn/rm/clients/admin_protocol.h"

#include "core/lifecycle/access.h"
#include "os/log.h"

namespace heddle::yarn {
namespace {

std::string remedy_instead_of(std::string_view method) {
  if (method == "refreshNodes") return "use `heddle node drain`, `resume` or `remove`";
  if (method == "refreshAdminAcls") return "change admin_acl, and use -refreshQueues";
  if (method == "refreshSuperUserGroupsConfiguration") {
    return "change proxy_users under [yarn], and restart the daemon";
  }
  if (method.find("Label") != std::string_view::npos ||
      method.find("Resource") != std::string_view::npos) {
    return "change the node's own config";
  }
  return "of `yarn rmadmin`, use -refreshQueues";
}

}  // namespace

Result<> handle_admin_call(const Cluster& cluster, const Reload& reload, const User& caller,
                           const RpcCall& call, const RpcReply& reply) {
  TRY(check_admin(cluster.manager.view().cluster(), caller, "use `yarn rmadmin`"));
  if (call.method == "refreshQueues" || call.method == "refreshClusterMaxPriority") {
    const Result<Reloaded> done = reload(caller);
    // A missing file must not read as a missing application.
    if (!done) return invalid(describe(done.error()), "");
    for (const std::string& warning : done->warnings) log_warning(warning);
  } else if (call.method != "refreshUserToGroupsMappings") {  // Groups are never cached.
    return invalid("heddle does not support " + quote(call.method), remedy_instead_of(call.method));
  }
  reply(std::string());
  return {};
}

}  // namespace heddle::yarn
