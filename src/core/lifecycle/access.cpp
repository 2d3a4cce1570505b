#include "core/lifecycle/access.h"

#include <algorithm>

#include "base/text.h"

namespace heddle {
namespace {

// As login.defs has them. Above come systemd's dynamic users and nobody, then directories' users.
constexpr std::uint32_t kFirstOrdinaryUid = 1000;
constexpr std::uint32_t kLastOrdinaryUid = 60'000;
constexpr std::uint32_t kLastReservedUid = 65'535;

}  // namespace

bool is_named_in(const Acl& acl, const User& caller) {
  const auto names_user = [&](const std::string& name) {
    return name == "*" || name == caller.name;
  };
  const auto names_group = [&](const std::string& name) {
    return name == "*" || std::ranges::count(caller.group_names, name) > 0;
  };
  return std::ranges::any_of(acl.users, names_user) || std::ranges::any_of(acl.groups, names_group);
}

bool is_admin(const ClusterSpec& cluster, const User& caller) {
  return caller.uid == 0 || caller.uid == cluster.daemon_uid;
}

Result<> check_admin(const ClusterSpec& cluster, const User& caller, std::string_view action) {
  if (is_admin(cluster, caller)) return {};
  return forbidden(compose("only root and the daemon's own user may {}", action),
                   "ask an administrator");
}

bool is_admin_of(const ClusterSpec& cluster, const User& caller, QueueId queue) {
  return is_admin(cluster, caller) ||
         std::ranges::any_of(cluster.lineage(queue), [&](QueueId above) {
           return is_named_in(cluster.at(above).admin_acl, caller);
         });
}

bool is_admin_of(const ClusterSpec& cluster, const User& caller, const Destination& where) {
  return is_admin_of(cluster, caller, where.queue) ||
         std::ranges::any_of(where.to_make, [&](const QueueSpec& made) {
           return is_named_in(made.admin_acl, caller);
         });
}

bool is_admin_of_path(const ClusterSpec& cluster, const User& caller, std::string_view path) {
  const std::optional<QueueId> queue = look_up_queue(cluster, path);
  const Destination where = queue ? Destination{.queue = *queue}
                                  : plan_queue_again(cluster, path).value_or(Destination{});
  return is_admin_of(cluster, caller, where);
}

bool may_submit(const ClusterSpec& cluster, const User& caller, QueueId queue) {
  const std::optional<Acl>& acl = cluster.at(queue).rules.submit_acl;
  return !acl || is_named_in(*acl, caller) || is_admin_of(cluster, caller, queue);
}

Result<> check_served(const ClusterSpec& cluster, const User& caller) {
  if (cluster.daemon_uid == 0 || caller.uid == cluster.daemon_uid) return {};
  return forbidden(
      compose("this daemon runs without root, so it serves uid {} alone", cluster.daemon_uid),
      "start your own with `heddle up`, or have root run one for everybody");
}

bool is_in_charge_of(const ClusterSpec& cluster, const User& caller, const Job& job,
                     std::optional<QueueId> leaf) {
  if (caller.uid == job.owner.uid) return true;
  return leaf ? is_admin_of(cluster, caller, *leaf)
              : is_admin_of_path(cluster, caller, job.spec.queue);
}

Result<> check_access(const ClusterSpec& cluster, const User& caller, const Job& job) {
  if (is_in_charge_of(cluster, caller, job) ||
      (job.spec.master && is_named_in(job.spec.master->viewers, caller))) {
    return {};
  }
  return forbidden(compose("job {} belongs to another user", raw(job.id)),
                   "ask its owner or an administrator; `heddle jobs` lists your own");
}

Result<> check_may_change(const ClusterSpec& cluster, const User& caller, const Job& job) {
  if (is_in_charge_of(cluster, caller, job) ||
      (job.spec.master && is_named_in(job.spec.master->modifiers, caller))) {
    return {};
  }
  TRY(check_access(cluster, caller, job));
  return forbidden(compose("the ACLs of job {} let {} view it, but not change it", raw(job.id),
                           quote(caller.name)),
                   "ask its owner or an administrator");
}

void note_submitter(const User& caller, MasterSpec& master) {
  const auto add = [](std::vector<std::string>& names, const std::vector<std::string>& more) {
    names.insert(names.end(), more.begin(), more.end());
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
  };
  master.proxy = caller.proxy;
  master.submitted_from = caller.address;
  if (!caller.proxy.empty()) add(master.modifiers.users, {caller.proxy});
  add(master.viewers.users, master.modifiers.users);
  add(master.viewers.groups, master.modifiers.groups);
}

bool may_see_environment(const User& caller, const Job& job) { return caller.uid == job.owner.uid; }

Result<> check_may_impersonate(const User& caller, const std::string& claimed,
                               const std::vector<ProxyUser>& proxy_users) {
  if (caller.uid == 0 || find_proxy_user(proxy_users, caller.name) != nullptr) return {};
  return forbidden(compose("the connection belongs to {}, but claims to be {}", quote(caller.name),
                           quote(claimed)),
                   "unset HADOOP_USER_NAME and --proxy-user, or have an administrator add "
                   "you to proxy_users under [yarn]");
}

Result<> check_may_become(const User& caller, const User& other,
                          const std::vector<ProxyUser>& proxy_users) {
  if (caller.uid == 0) return {};
  if (other.uid == 0) return forbidden("a proxy user may not act as root", "name an ordinary user");
  const ProxyUser* const proxy = find_proxy_user(proxy_users, caller.name);
  if (proxy != nullptr && is_named_in(proxy->acts_for, other)) return {};
  return forbidden(
      compose("{} is not allowed to impersonate {}", quote(caller.name), quote(other.name)),
      "have an administrator add the user, or a group of theirs, to its entry in proxy_users "
      "under [yarn]");
}

Result<> check_may_be_claimed(const User& user, bool is_let_in) {
  if ((user.uid >= kFirstOrdinaryUid && user.uid <= kLastOrdinaryUid) ||
      user.uid > kLastReservedUid || (is_let_in && user.uid != 0)) {
    return {};
  }
  return forbidden(
      compose("{} is a system account (uid {}), which neither a claimed name nor a ticket opens",
              quote(user.name), user.uid),
      compose("work as an ordinary user{}",
              user.uid == 0 ? "" : ", or have the account added to system_users under [yarn]"));
}

}  // namespace heddle
