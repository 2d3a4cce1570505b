#include "control/access.h"

#include "model/text.h"

namespace heddle {

bool is_admin(const ClusterSpec& cluster, const User& caller) {
  return caller.uid == 0 || caller.uid == cluster.daemon_uid;
}

Result<> check_served(const ClusterSpec& cluster, const User& caller) {
  if (cluster.daemon_uid == 0 || caller.uid == cluster.daemon_uid) return {};
  return fail({.code = ErrorCode::kForbidden,
               .cause = compose("this daemon runs without root, so it serves uid {} alone",
                                cluster.daemon_uid),
               .remedy = "start your own with `heddle up`, or have root run one for everybody"});
}

Result<> check_access(const ClusterSpec& cluster, const User& caller, const Job& job) {
  if (caller.uid == job.owner.uid || is_admin(cluster, caller)) return {};
  return fail({.code = ErrorCode::kForbidden,
               .cause = compose("job {} belongs to another user", raw(job.id)),
               .remedy = "ask its owner or an administrator; `heddle jobs` lists your own"});
}

bool may_see_environment(const User& caller, const Job& job) { return caller.uid == job.owner.uid; }

}  // namespace heddle
