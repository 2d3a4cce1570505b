// The queues, as either of YARN's schedulers describes them.

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "core/lifecycle/rules/admission_rules.h"
#include "core/model/queue_tree.h"
#include "core/sched/order/filling.h"
#include "yarn/records/ids.h"
#include "yarn/rest/views.h"
#include "yarn/rm/clients/cluster_calls.h"
#include "yarn/translate/nodes.h"

namespace heddle::rest {
namespace {

constexpr std::int64_t kNoLimit = std::numeric_limits<std::int32_t>::max();

double amount_of(const Amounts& amounts, std::string_view name, double otherwise = 0) {
  const auto found = amounts.find(name);
  return found == amounts.end() ? otherwise : found->second;
}

// Of a lifetime. YARN writes no limit as -1.
std::int64_t seconds_or_none(std::optional<Duration> lifetime) {
  return lifetime ? std::chrono::ceil<std::chrono::seconds>(*lifetime).count() : -1;
}

// What a job gets that asks for none.
std::optional<Duration> usual_lifetime(const QueueRules& rules) {
  if (!rules.default_lifetime) return rules.max_lifetime;
  return std::min(*rules.default_lifetime, rules.max_lifetime.value_or(Duration::max()));
}

class QueueViewer {
 public:
  QueueViewer(const Call& call, const Census& census)
      : cluster_(call.view().cluster()),
        census_(census),
        views_(call.view().queues()),
        children_(children_by_queue(cluster_)),
        capacity_mib_(yarn::capacities_mib(call.view())) {
    const Resources total = yarn::capacity_in_service(call.view());
    total_ = {{std::string(kMemory), static_cast<double>(total.memory_mib)},
              {std::string(kCores), to_cores(total.millicores)}};
    const pb::ResourceProto largest = yarn::largest_container(call.cluster());
    largest_ = {{std::string(kMemory), static_cast<double>(largest.memory_mib())},
                {std::string(kCores), static_cast<double>(largest.vcores())}};
    for (const auto& [name, count] : yarn::named_resources_in(largest)) {
      largest_[name] = static_cast<double>(count);
    }
  }

  [[nodiscard]] Json as_capacity_scheduler(const pb::QueueInfoProto& root) const {
    Json view = capacity_queue(kRootQueue, root, 1, 1);
    view["type"] = "capacityScheduler";
    return view;
  }

  [[nodiscard]] Json as_fair_scheduler() const {
    std::vector<Amounts> steady(views_.size());
    for (const auto& [name, total] : total_) {
      const std::vector<Parts> shares = fill(steady_contenders(name, total));
      for (std::size_t id = 0; id < steady.size(); ++id) steady[id][name] = shares[id][0] * total;
    }
    return {{"type", "fairScheduler"}, {"rootQueue", fair_queue(kRootQueue, steady)}};
  }

 private:
  [[nodiscard]] std::string full_path(QueueId id) const {
    return id == kRootQueue ? std::string(kRootPath)
                            : compose("{}.{}", kRootPath, cluster_.at(id).path);
  }

  [[nodiscard]] Amounts most_of(QueueId id) const {
    Amounts most = views_[raw(id)].max;
    for (const auto& [name, total] : total_) {
      most[name] = std::min(amount_of(most, name, total), total);
    }
    return most;
  }

  [[nodiscard]] Amounts largest_task(const QueueSpec& queue) const {
    Amounts largest = largest_;
    for (auto& [name, amount] : largest) amount = std::floor(within_max_task(queue, name, amount));
    return largest;
  }

  // The least that the queue, or one above it, allows.
  [[nodiscard]] std::int64_t most_jobs(QueueId id,
                                       std::optional<std::int64_t> QueueSpec::* limit) const {
    std::int64_t most = kNoLimit;
    for (const QueueId above : cluster_.lineage(id)) {
      most = std::min(most, (cluster_.at(above).*limit).value_or(most));
    }
    return most;
  }

  // `above` and `most_above` are the parent's capacity and maximum, as parts of the cluster.
  [[nodiscard]] Json capacity_queue(QueueId id, const pb::QueueInfoProto& info, double above,
                                    double most_above) const {
    const QueueSpec& queue = cluster_.at(id);
    const Load load = census_.of_queue(queue.path);
    const double absolute = above * info.capacity();
    const double most = most_above * info.maximum_capacity();
    Json view{{"capacity", percent(info.capacity(), 1)},
              {"usedCapacity", percent(info.current_capacity(), 1)},
              {"maxCapacity", percent(info.maximum_capacity(), 1)},
              {"absoluteCapacity", percent(absolute, 1)},
              {"absoluteUsedCapacity",
               percent(amount_of(views_[raw(id)].used, kMemory), amount_of(total_, kMemory))},
              {"absoluteMaxCapacity", percent(most, 1)}};
    Json partition = view;
    partition["partitionName"] = "";
    view["capacities"]["queueCapacitiesByPartition"].push_back(std::move(partition));
    view.update(
        {{"queueName", own_name(queue.path)},
         {"queuePath", full_path(id)},
         {"queueType", queue.is_leaf ? "leaf" : "parent"},
         {"creationMethod", queue.origin == QueueOrigin::kMade ? "dynamicFlexible" : "static"},
         {"state", to_upper(name_of(state_in_effect(cluster_, id)))},
         {"weight", queue.weight},
         {"numApplications", load.active_apps + load.pending_apps},
         {"maxParallelApps", queue.max_running_jobs.value_or(kNoLimit)},
         {"resourcesUsed", resource_view(views_[raw(id)].used)},
         {"maxEffectiveCapacity", resource_view(most_of(id))},
         {"maximumAllocation", resource_view(largest_task(queue))},
         {"allocatedContainers", load.used.tasks},
         {"pendingContainers", load.pending.tasks},
         {"reservedContainers", 0},
         {"nodeLabels", std::vector<std::string>(info.labels().begin(), info.labels().end())}});
    if (queue.is_leaf) {
      view.update(capacity_leaf(id, info, load));
      return view;
    }
    Json children = Json::array();
    for (int at = 0; at < info.children_size(); ++at) {
      children.push_back(capacity_queue(children_[raw(id)].at(static_cast<std::size_t>(at)),
                                        info.children(at), absolute, most));
    }
    view["queues"]["queue"] = std::move(children);
    return view;
  }

  [[nodiscard]] Json capacity_leaf(QueueId id, const pb::QueueInfoProto& info,
                                   const Load& load) const {
    const QueueSpec& queue = cluster_.at(id);
    const QueueRules& rules = queue.rules;
    Json users = Json::object();
    for (const auto& [name, own] : census_.users_of(queue.path)) {
      users["user"].push_back({{"username", name},
                               {"userWeight", rules.weight_of_user(name)},
                               {"resourcesUsed", resource_view(own.used)},
                               {"AMResourceUsed", resource_view(own.used_by_masters)},
                               {"numActiveApplications", own.active_apps},
                               {"numPendingApplications", own.pending_apps}});
    }
    const std::int64_t most = most_jobs(id, &QueueSpec::max_jobs);
    Json view{{"type", "capacitySchedulerLeafQueueInfo"},
              {"isAutoCreatedLeafQueue", queue.origin == QueueOrigin::kMade},
              {"numActiveApplications", load.active_apps},
              {"numPendingApplications", load.pending_apps},
              {"numContainers", load.used.tasks},
              {"maxApplications", most},
              {"maxApplicationsPerUser", std::min(most, most_jobs(id, &QueueSpec::user_max_jobs))},
              {"maxApplicationLifetime", seconds_or_none(rules.max_lifetime)},
              {"defaultApplicationLifetime", seconds_or_none(usual_lifetime(rules))},
              {"usedAMResource", resource_view(load.used_by_masters)},
              {"configuredMaxAMResourceLimit", rules.max_master_share},
              {"userLimit", std::llround(100 * rules.min_user_share.value_or(1))},
              {"userLimitFactor", user_limit_factor(id)},
              {"defaultPriority", rules.default_priority},
              {"preemptionDisabled", info.preemption_disabled()},
              {"intraQueuePreemptionDisabled", info.inner_preemption_disabled()},
              {"users", users}};
    if (!rules.default_labels.empty()) {
      view["defaultNodeLabelExpression"] = join(rules.default_labels, "&&");
    }
    return view;
  }

  // How many times the leaf's capacity one user may have. YARN writes no limit as -1.
  [[nodiscard]] double user_limit_factor(QueueId leaf) const {
    std::optional<double> factor = cluster_.at(leaf).rules.user_limit_factor;
    const double capacity_mib = capacity_mib_[raw(leaf)];
    for (const QueueId above : cluster_.lineage(leaf)) {
      if (const std::optional<double> most_mib = user_max_mib(above);
          most_mib && capacity_mib > 0) {
        const double times = percent(*most_mib, capacity_mib) / 100;
        factor = std::min(times, factor.value_or(times));
      }
    }
    return factor.value_or(-1);
  }

  [[nodiscard]] std::optional<double> user_max_mib(QueueId id) const {
    const Quota& limit = cluster_.at(id).user_max;
    if (limit.amounts.contains(kMemory)) return amount_of(limit.amounts, kMemory);
    if (!limit.fractions.contains(kMemory) && !limit.fraction_of_each) return std::nullopt;
    return amount_of(limit.fractions, kMemory, limit.fraction_of_each.value_or(1)) *
           amount_of(most_of(id), kMemory);
  }

  // A steady share is what a queue would have of one resource if every queue wanted all of it.
  [[nodiscard]] std::vector<Contender> steady_contenders(const std::string& name,
                                                         double total) const {
    const auto part = [&](const Amounts& amounts, double otherwise) {
      return Parts{total > 0 ? std::min(amount_of(amounts, name, otherwise) / total, 1.0) : 0};
    };
    std::vector<double> heaviest_child(views_.size());
    for (const QueueSpec& queue : cluster_.queues) {
      double& heaviest = heaviest_child[raw(queue.parent)];
      heaviest = std::max(heaviest, queue.weight);
    }
    std::vector<Contender> contenders(views_.size());  // That of a vacant position wants nothing.
    for (const QueueId id : in_tree_order(cluster_)) {
      const QueueSpec& queue = cluster_.at(id);
      const double heaviest = heaviest_child[raw(queue.parent)];
      contenders[raw(id)] = {
          .parent = raw(queue.parent),
          .standing = queue.weight == 0
                          ? Standing{.tier = 1}
                          : Standing{.weight = std::max(queue.weight / heaviest, 1 / kWeightRange)},
          .guarantee = part(views_[raw(id)].min, 0),
          .passes_guarantees_on = queue.min.empty(),
          .limit = part(views_[raw(id)].max, total),
          .demand = children_[raw(id)].empty() ? Parts{1} : Parts{}};
    }
    return contenders;
  }

  [[nodiscard]] Json fair_queue(QueueId id, const std::vector<Amounts>& steady) const {
    const QueueSpec& queue = cluster_.at(id);
    const QueueView& now = views_[raw(id)];
    const Load load = census_.of_queue(queue.path);
    Json view{{"queueName", full_path(id)},
              {"schedulingPolicy", name_of(queue.rules.policy)},
              {"maxApps", queue.max_running_jobs.value_or(kNoLimit)},
              {"preemptable", queue.rules.preemptible},
              {"minResources", resource_view(now.min)},
              {"maxResources", resource_view(most_of(id))},
              {"usedResources", resource_view(now.used)},
              {"amUsedResources", resource_view(load.used_by_masters)},
              {"demandResources", resource_view(now.demand)},
              {"fairResources", resource_view(id == kRootQueue ? most_of(id) : now.share)},
              {"steadyFairResources", resource_view(steady[raw(id)])},
              {"reservedResources", resource_view(Resources())},
              {"clusterResources", resource_view(total_)},
              {"allocatedContainers", load.used.tasks},
              {"pendingContainers", load.pending.tasks},
              {"reservedContainers", 0}};
    if (queue.is_leaf) {
      view.update({{"type", "fairSchedulerLeafQueueInfo"},
                   {"numActiveApps", load.active_apps},
                   {"numPendingApps", load.pending_apps}});
    }
    for (const QueueId child : children_[raw(id)]) {
      view["childQueues"]["queue"].push_back(fair_queue(child, steady));
    }
    return view;
  }

  const ClusterSpec& cluster_;
  const Census& census_;
  std::vector<QueueView> views_;
  std::vector<std::vector<QueueId>> children_;
  std::vector<double> capacity_mib_;
  Amounts total_;
  Amounts largest_;  // Of one container.
};

}  // namespace

Handled get_scheduler(const Call& call) {
  return call.in_steps([census = Census(call.cluster(), call.reader)](
                           const Call& later) mutable -> Result<bool> {
    if (!TRY(census.step())) return false;
    const QueueViewer viewer(later, census);
    const bool is_fair = later.cluster().site.config.rest_scheduler == RestScheduler::kFair;
    const Json info = is_fair ? viewer.as_fair_scheduler()
                              : viewer.as_capacity_scheduler(yarn::describe_queues(later.view()));
    later.reply.named("scheduler", {{"schedulerInfo", info}});
    return true;
  });
}

}  // namespace heddle::rest
