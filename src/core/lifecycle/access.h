#pragma once

#include "base/error.h"
#include "core/lifecycle/rules/made_queues.h"
#include "core/model/cluster.h"
#include "core/model/job.h"

namespace heddle {

bool is_named_in(const Acl& acl, const User& caller);
// Root, and the user who runs the daemon.
bool is_admin(const ClusterSpec& cluster, const User& caller);
// `action` completes "only they may".
Result<> check_admin(const ClusterSpec& cluster, const User& caller, std::string_view action);
// Those too whom the admin_acl of the queue, or of one above it, names.
bool is_admin_of(const ClusterSpec& cluster, const User& caller, QueueId queue);
bool is_admin_of(const ClusterSpec& cluster, const User& caller, const Destination& where);
// For a leaf that may be gone.
bool is_admin_of_path(const ClusterSpec& cluster, const User& caller, std::string_view path);
bool may_submit(const ClusterSpec& cluster, const User& caller, QueueId queue);
// A daemon that is not root cannot become anyone else, so it serves its own user alone.
Result<> check_served(const ClusterSpec& cluster, const User& caller);
// Reading a job, its logs included, and changing it take the same right: its owner's, and its
// queue's admins'. `leaf` spares a search for the job's queue.
bool may_access(const ClusterSpec& cluster, const User& caller, const Job& job,
                std::optional<QueueId> leaf = {});
Result<> check_access(const ClusterSpec& cluster, const User& caller, const Job& job);
bool may_see_environment(const User& caller, const Job& job);

// Acting in another's name, which a protocol may only claim: root may, and so may the listed proxy
// users, but they never become root.
Result<> check_may_impersonate(const User& caller, const std::string& claimed,
                               const std::vector<std::string>& proxy_users);
Result<> check_may_become(const User& caller, const User& other);

// Whether a caller on a trusted network, who proves nothing, may act as this user. Root and the
// system's accounts are out of reach: those below uid 1000, and from 60001 to 65535.
Result<> check_may_be_claimed(const User& user);

}  // namespace heddle
