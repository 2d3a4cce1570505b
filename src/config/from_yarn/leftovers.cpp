#include "config/from_yarn/leftovers.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"
#include "config/from_yarn/capacity/keys.h"

namespace heddle::importer {
namespace {

// The first whose `start` begins a key gives the reason.
struct Reason {
  std::string_view start;
  std::string_view why;
};

constexpr std::string_view kOfNoCounterpart = "heddle has no such setting, or the key is misspelt";
constexpr std::string_view kOfNodeManager =
    "the NodeManager's, so keep it in the files of those that go on running";
constexpr std::string_view kOfOthers =
    "it is for HDFS, Hadoop's clients or another of its servers, so keep it in their files";
constexpr std::string_view kOfLocality =
    "a task waits up to 3 s for a node that it prefers, and racks are not preferred";
constexpr std::string_view kOfHeartbeats =
    "it tunes YARN's scheduling loop; heddle places all that fits whenever something changes";
constexpr std::string_view kOfRounding =
    "requests are not rounded to steps; a container has at least 512 MiB";
constexpr std::string_view kOfPacing =
    "it tunes YARN's preemption; heddle's is set by preempt_after, preemptible and max_grace";
constexpr std::string_view kOfState =
    "heddle always keeps its state, in its folder or, for several managers, in [etcd]";
constexpr std::string_view kOfNoQueues =
    "it is imported only with a scheduler's queues; set submit_acl and admin_acl on yours";
constexpr std::string_view kOfNoKerberos =
    "no file sets hadoop.security.authentication to kerberos, so Kerberos is off; if the site "
    "uses it, add core-site.xml";
constexpr std::string_view kOfMappingFormat =
    "mapping-rule-format chooses another form of mappings, so YARN ignores it too";
constexpr std::string_view kOfTemplates =
    "it applies to no queue that is made on demand: creation is off there, or heddle's templates "
    "lack the key; such a queue goes with its last job";

constexpr auto kSiteReasons = std::to_array<Reason>({
    {"yarn.nodemanager.", kOfNodeManager},
    {"yarn.log", kOfNodeManager},
    {"yarn.scheduler.minimum-allocation", kOfRounding},
    {"yarn.scheduler.increment-allocation", kOfRounding},
    {"yarn.resource-types.", "resources have no units or steps here; max_task limits a request"},
    {"yarn.scheduler.fair.locality", kOfLocality},
    {"yarn.scheduler.fair.preemption", kOfPacing},
    {"yarn.scheduler.fair.waitTime", kOfPacing},
    {"yarn.scheduler.fair.assignmultiple", kOfHeartbeats},
    {"yarn.scheduler.fair.dynamic.max.assign", kOfHeartbeats},
    {"yarn.scheduler.fair.max.assign", kOfHeartbeats},
    {"yarn.scheduler.fair.continuous-scheduling", kOfHeartbeats},
    {"yarn.scheduler.fair.update-interval-ms", kOfHeartbeats},
    {"yarn.scheduler.fair.reserv", "a leaf holds room for its first job that does not fit"},
    {"yarn.scheduler.configuration.", "queues come from the config file, and `heddle reload`"},
    {"yarn.resourcemanager.monitor.capacity.", kOfPacing},
    {"yarn.resourcemanager.scheduler.monitor.", kOfPacing},
    {"yarn.cluster.max-application-priority", "only the Capacity Scheduler reads it"},
    {"yarn.acl.enable", kOfNoQueues},
    {"yarn.admin.acl", kOfNoQueues},
    {"yarn.resourcemanager.recovery.", kOfState},
    {"yarn.resourcemanager.work-preserving-recovery.", kOfState},
    {"yarn.resourcemanager.store.", kOfState},
    {"yarn.resourcemanager.state-store", kOfState},
    {"yarn.resourcemanager.fs.state-store", kOfState},
    {"yarn.resourcemanager.leveldb-state-store", kOfState},
    {"yarn.resourcemanager.zk-", kOfState},
    {"yarn.resourcemanager.ha.", kOfState},
    {"yarn.resourcemanager.cluster-id", kOfState},
    {"hadoop.zk.", kOfState},
    {"yarn.resourcemanager.reservation-system.", kOfBooking},
    {"yarn.resourcemanager.nodes.",
     "trusted_networks or Kerberos says which NodeManagers may join, and `heddle "
     "node drain` takes one out"},
    {"yarn.resourcemanager.bind-host", "an import opens no port; set listen under [manager]"},
    {"yarn.resourcemanager.principal", kOfNoKerberos},
    {"yarn.resourcemanager.keytab", kOfNoKerberos},
    {"yarn.resourcemanager.webapp.spnego-", kOfNoKerberos},
    {"yarn.resourcemanager.delegation.token.", kOfNoKerberos},
    {"yarn.resourcemanager.delegation.key.", "each token has a secret of its own, so no key rolls"},
    {"security.",
     "only YARN's own protocols' ACLs are imported, and only with Kerberos and "
     "hadoop.security.authorization on"},
    {"yarn.resourcemanager.connect.", kOfOthers},
    {"yarn.node-labels.", "nodes bring their own labels here"},
    {"yarn.client.", kOfOthers},
    {"yarn.app.", kOfOthers},
    {"yarn.application.classpath", kOfOthers},
    {"yarn.timeline-service.", kOfOthers},
    {"yarn.web-proxy.", kOfOthers},
    {"yarn.sharedcache.", kOfOthers},
    {"yarn.service.", kOfOthers},
    {"yarn.router.", kOfOthers},
    {"dfs.", kOfOthers},
    {"fs.", kOfOthers},
    {"ha.", kOfOthers},
    {"hadoop.", kOfOthers},
    {"io.", kOfOthers},
    {"ipc.", kOfOthers},
    {"mapred", kOfOthers},
    {"net.", kOfOthers},
    {"spark.", kOfOthers},
    {"tez.", kOfOthers},
});

// For what follows "yarn.scheduler.capacity.".
constexpr auto kSchedulerReasons = std::to_array<Reason>({
    {"node-locality-delay", kOfLocality},
    {"rack-locality", kOfLocality},
    {"per-node-heartbeat.", kOfHeartbeats},
    {"schedule-asynchronously.", kOfHeartbeats},
    {"multi-node-", kOfHeartbeats},
    {"reservations-continue-look-all-nodes", kOfHeartbeats},
    {"lazy-preemption-enabled", kOfPacing},
    {"ordering-policy.priority-utilization", kOfPacing},
    {"application.fail-fast", "a config that drops a queue with jobs in it is always refused"},
    {"workflow-priority-mappings", "a job's priority does not follow from its tags"},
    {"queue-mappings", kOfMappingFormat},
    {"mapping-rule-json", kOfMappingFormat},
    {"auto-queue-creation-v2.", kOfTemplates},
});

// For what follows a queue's path.
constexpr auto kQueueReasons = std::to_array<Reason>({
    {"priority", "queues have no priorities; a higher weight or min serves one sooner"},
    {"intra-queue-preemption.",
     "preemptible = false protects a queue from within and without alike"},
    {"reserv", kOfBooking},
    {"acl_submit_reservations", kOfBooking},
    {"acl_list_reservations", kOfBooking},
    {"acl_administer_reservations", kOfBooking},
    {"accessible-node-labels.",
     "root has all of each label, and other queues only a maximum for "
     "each, while labels are on"},
    {"ordering-policy.", "the queue's ordering-policy has no use for it"},
    {"leaf-queue-template.", kOfTemplates},
    {"auto-create-child-queue.", kOfTemplates},
    {"auto-queue-creation-v2.", kOfTemplates},
    {"*.", kOfTemplates},
    {"acl_submit_jobs", "YARN ignores this old name too; write acl_submit_applications"},
    {"acl_administer_jobs", "YARN ignores this old name too; write acl_administer_queue"},
});

// To tell what a misspelt key was meant to be.
constexpr auto kQueueKeys = std::to_array<std::string_view>({"queues",
                                                             "capacity",
                                                             "maximum-capacity",
                                                             "state",
                                                             "acl_submit_applications",
                                                             "acl_administer_queue",
                                                             "acl_application_max_priority",
                                                             "user-limit-factor",
                                                             "minimum-user-limit-percent",
                                                             "maximum-am-resource-percent",
                                                             "maximum-applications",
                                                             "max-parallel-apps",
                                                             "maximum-application-lifetime",
                                                             "default-application-lifetime",
                                                             "default-application-priority",
                                                             "ordering-policy",
                                                             "accessible-node-labels",
                                                             "default-node-label-expression",
                                                             "disable_preemption",
                                                             "maximum-allocation-mb",
                                                             "maximum-allocation-vcores",
                                                             "allow-zero-capacity-sum"});
constexpr auto kSchedulerKeys = std::to_array<std::string_view>(
    {"maximum-applications", "maximum-am-resource-percent", "resource-calculator", "queue-mappings",
     "queue-mappings-override.enable", "user-limit-factor", "minimum-user-limit-percent",
     "max-parallel-apps", "mapping-rule-format", "legacy-queue-mode.enabled"});

std::optional<std::string> reason_among(std::span<const Reason> reasons, std::string_view key) {
  for (const Reason& reason : reasons) {
    if (key.starts_with(reason.start)) return std::string(reason.why);
  }
  return std::nullopt;
}

std::string unknown_key(std::string_view name, std::span<const std::string_view> known) {
  const auto meant = nearest(name, {known.begin(), known.end()});
  return meant ? compose("heddle knows no such key; was {} meant?", *meant)
               : std::string(kOfNoCounterpart);
}

std::string why_queue_key(std::string_view key, const QueueIndex& queues) {
  std::size_t end = kRootPath.size();
  while (true) {
    const std::size_t next = key.find('.', end + 1);
    if (next == std::string_view::npos || !queues.contains(key.substr(0, next))) break;
    end = next;
  }
  const std::string_view name = key.substr(end + 1);
  if (std::ranges::count(kQueueKeys, name) > 0) {
    return "only a leaf, or only a parent, has this key, so YARN ignores it here too";
  }
  const std::size_t dot = name.find('.');
  const auto reason = reason_among(kQueueReasons, name);
  // A queue's name may start like a key, as "priority" and "reserved" do.
  const bool is_unlisted = dot != std::string_view::npos &&
                           (!reason || name.starts_with("priority") || name.starts_with("reserv"));
  if (!is_unlisted) return reason.value_or(unknown_key(name, kQueueKeys));
  return compose("{}.queues does not list {}, so YARN ignores it too", key.substr(0, end),
                 quote(name.substr(0, dot)));
}

std::string why_capacity_key(std::string_view key, const QueueIndex& queues) {
  if (key.starts_with("root.")) return why_queue_key(key, queues);
  if (auto reason = reason_among(kSchedulerReasons, key)) return *std::move(reason);
  if (queues.contains(compose("root.{}", key.substr(0, key.find('.'))))) {
    return "a queue's path must start with root., so YARN ignores it too";
  }
  return unknown_key(key, kSchedulerKeys);
}

// Nothing for a key that is not Hadoop's.
std::optional<std::string> why_dropped(std::string_view key, SchedulerKind scheduler,
                                       const QueueIndex& queues) {
  if (key.starts_with(kCapacityPrefix)) {
    if (scheduler != SchedulerKind::kCapacity) {
      return "the Capacity Scheduler is not the one in use";
    }
    return why_capacity_key(key.substr(kCapacityPrefix.size()), queues);
  }
  if (key.starts_with("yarn.scheduler.fair.") && scheduler != SchedulerKind::kFair) {
    return "the Fair Scheduler is not the one in use";
  }
  if (auto reason = reason_among(kSiteReasons, key)) return reason;
  if (key.starts_with("yarn.resourcemanager.") &&
      (key.find("address") != std::string_view::npos ||
       key.find("hostname") != std::string_view::npos)) {
    return "it names another ResourceManager than the one imported; keep it in clients' files";
  }
  if (key.starts_with("yarn.")) return std::string(kOfNoCounterpart);
  return std::nullopt;
}

}  // namespace

void report_leftovers(Plan& plan, SchedulerKind scheduler) {
  const QueueIndex queues = index_queues(plan.root);
  for (const Properties::Entry* const entry : plan.properties.untaken()) {
    const std::optional<std::string> why = why_dropped(entry->setting.key, scheduler, queues);
    if (!why && entry->is_variable) continue;
    plan.report.dropped(entry->setting, why.value_or("no key of YARN's, and nothing that was "
                                                     "imported refers to it"));
  }
}

}  // namespace heddle::importer
