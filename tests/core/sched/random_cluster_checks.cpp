// What a RandomCluster checks.

#include <algorithm>

#include "core/sched/random_cluster.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

void add_to(Amounts& sum, const Amounts& more) {
  for (const auto& [name, amount] : more) sum[name] += amount;
}

// Of the resources that `limit` names, and of which `part` has some.
void expect_within(const Amounts& used, const Amounts& limit, const Amounts& part) {
  for (const auto& [name, most] : limit) {
    if (part.contains(name) && part.at(name) > 0) {
      EXPECT_LE(used.at(name), most + 1e-6) << name;
    }
  }
}

}  // namespace

Amounts RandomCluster::size_of(AttemptId id) const {
  const Job& job = *jobs_.at(id.job).job;
  const std::uint32_t group = tasks_.at(id).group;
  Amounts size{{"cores", static_cast<double>(job.shape(group).millicores) / 1000},
               {"memory", static_cast<double>(job.shape(group).memory_mib)},
               {"slots", 1}};
  for (const auto& [name, amount] : job.spec.groups[group].resources) {
    size[name] = static_cast<double>(amount);
  }
  return size;
}

void RandomCluster::check_nodes() const {
  std::vector<Amounts> used(nodes_.size());
  for (const auto& [id, task] : tasks_) add_to(used[raw(task.node)], size_of(id));
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    const NodeSpec& spec = nodes_[node].spec;
    EXPECT_TRUE(nodes_[node].accepts_tasks || used[node].empty());
    expect_within(
        used[node],
        {{"cores", static_cast<double>(spec.capacity.millicores) / 1000},
         {"memory", static_cast<double>(spec.capacity.memory_mib)},
         {"slots", static_cast<double>(spec.capacity.tasks)},
         {"gpu", static_cast<double>(spec.resources.empty() ? 0 : spec.resources.at("gpu"))}},
        used[node]);
  }
}

// A reload or a lost node may leave a queue over a limit, but no start does.
void RandomCluster::check_limits() const {
  const ClusterSpec& cluster = control_.view().cluster();
  const auto lineage = [&](JobId id) {
    return cluster.lineage(must(find_queue(cluster, jobs_.at(id).job->spec.queue)));
  };
  std::map<QueueId, Amounts> used;
  std::map<std::pair<QueueId, std::string>, Amounts> by_user;
  for (const auto& [id, task] : tasks_) {
    for (const QueueId queue : lineage(id.job)) {
      add_to(used[queue], size_of(id));
      add_to(by_user[{queue, jobs_.at(id.job).job->owner.name}], size_of(id));
    }
  }
  const std::vector<QueueView> views = control_.view().queues();
  for (const AttemptId id : started_) {
    for (const QueueId queue : lineage(id.job)) {
      const QueueSpec& spec = cluster.at(queue);
      expect_within(used[queue], spec.max.amounts, size_of(id));
      expect_within(used[queue], views[raw(queue)].max, size_of(id));
      expect_within(by_user[{queue, jobs_.at(id.job).job->owner.name}], spec.user_max.amounts,
                    size_of(id));
      if (jobs_.at(id.job).status.started != now_ || id.serial > 1 || !spec.max_running_jobs) {
        continue;
      }
      const auto has_a_place = [&](const auto& job) {
        return job.second.status.started && std::ranges::count(lineage(job.first), queue) > 0;
      };
      EXPECT_LE(std::ranges::count_if(jobs_, has_a_place), *spec.max_running_jobs);
    }
  }
}

// No start breaks a label_max, nor a user_limit_factor unless it is the user's only work there.
void RandomCluster::check_site_limits(AttemptId id) const {
  const ClusterSpec& cluster = control_.view().cluster();
  const auto leaf_of = [&](AttemptId task) {
    return must(find_queue(cluster, jobs_.at(task.job).job->spec.queue));
  };
  const auto is_on_ssd = [&](AttemptId task) {
    return std::ranges::count(nodes_[raw(tasks_.at(task).node)].spec.labels, "ssd") > 0;
  };
  const auto memory_of = [&](const auto& counts) {
    double mib = 0;
    for (const auto& [other, task] : tasks_) mib += counts(other) ? size_of(other).at("memory") : 0;
    return mib;
  };
  const QueueId leaf = leaf_of(id);
  for (const QueueId queue : cluster.lineage(leaf)) {
    const ByName<Quota>& limits = cluster.at(queue).label_max;
    if (!is_on_ssd(id) || !limits.contains("ssd") || limits.at("ssd").amounts.empty()) continue;
    EXPECT_LE(memory_of([&](AttemptId other) {
                return is_on_ssd(other) &&
                       std::ranges::count(cluster.lineage(leaf_of(other)), queue) > 0;
              }),
              limits.at("ssd").amounts.at("memory"));
  }

  const QueueRules& rules = cluster.at(leaf).rules;
  const Amounts guarantee =
      rules.user_limit_factor ? control_.view().queues()[raw(leaf)].min : Amounts{};
  const Job& job = *jobs_.at(id.job).job;
  if (!guarantee.contains("memory") || job.spec.gang || group_of(id).master) return;
  const double others = memory_of([&](AttemptId other) {
    return other != id && leaf_of(other) == leaf && !group_of(other).master &&
           jobs_.at(other.job).job->owner.name == job.owner.name;
  });
  const auto weight = rules.user_weights.find(job.owner.name);
  const double limit = guarantee.at("memory") * *rules.user_limit_factor *
                       (weight == rules.user_weights.end() ? 1 : weight->second);
  EXPECT_TRUE(others == 0 || others + size_of(id).at("memory") <= limit)
      << others << " of " << limit;
}

void RandomCluster::check_shares() const {
  Amounts total{{"cores", 0}, {"memory", 0}, {"gpu", 0}};
  for (const NodeReport& node : nodes_) {
    if (!node.accepts_tasks) continue;
    total["cores"] += static_cast<double>(node.spec.capacity.millicores) / 1000;
    total["memory"] += static_cast<double>(node.spec.capacity.memory_mib);
    if (!node.spec.resources.empty()) {
      total["gpu"] += static_cast<double>(node.spec.resources.at("gpu"));
    }
  }
  const std::vector<QueueView> views = control_.view().queues();
  bool all_have_enough = true;
  bool something_ran_out = false;
  for (const QueueView& queue : views) {
    for (const auto& [name, share] : queue.share) {
      const double most =
          std::min(total.at(name), queue.max.contains(name) ? queue.max.at(name) : 1e18);
      EXPECT_LE(share, std::min(most, queue.demand.at(name)) + 0.002) << name;
      all_have_enough = all_have_enough && share > queue.demand.at(name) - 0.002;
      something_ran_out =
          something_ran_out || (share > most - 0.002 && queue.demand.at(name) > share);
    }
  }
  const bool only_max_limits =
      !has_site_limits_ &&
      std::ranges::all_of(control_.view().cluster().queues, [](const QueueSpec& queue) {
        return queue.user_max.empty() && !queue.max_running_jobs;
      });
  EXPECT_TRUE(all_have_enough || something_ran_out || !only_max_limits)
      << "a share was left that somebody wants";
}

// A reason is found by putting each node to the test, so a job that could start has none.
void RandomCluster::check_reasons() const {
  for (const auto& [id, record] : jobs_) {
    const bool waits = !record.status.cancelling && record.status.total().left() > 0;
    const std::optional<WaitReason> reason = control_.view().why_waiting(id, now_);
    EXPECT_EQ(waits, reason && !explain(*reason).empty()) << "job " << raw(id);
  }
}

const GroupSpec& RandomCluster::group_of(AttemptId id) const {
  return jobs_.at(id.job).job->spec.groups[tasks_.at(id).group];
}

void RandomCluster::check_gangs() const {
  for (const auto& [id, record] : jobs_) {
    if (!record.job->spec.gang) continue;
    const std::int64_t size = record.status.total().count;
    EXPECT_THAT(std::ranges::count(started_, id, &AttemptId::job), ::testing::AnyOf(0, size));
    if (record.status.total().left() == 0) continue;
    for (const auto& [attempt, task] : tasks_) {
      EXPECT_TRUE(attempt.job != id || task.stopped || task.warned)
          << "a part of gang " << raw(id) << " runs on";
    }
  }
}

void RandomCluster::check_rules(AttemptId id) const {
  const Job& job = *jobs_.at(id.job).job;
  const GroupSpec& group = group_of(id);
  const NodeSpec& node = nodes_[raw(tasks_.at(id).node)].spec;
  const auto has = [](const std::vector<std::string>& names,
                      const std::vector<std::string>& wanted) {
    return !wanted.empty() && std::ranges::count(names, wanted[0]) > 0;
  };
  EXPECT_TRUE(group.labels.empty() || has(node.labels, group.labels));
  const std::vector<std::string>& exclusive = control_.view().cluster().exclusive_labels;
  EXPECT_TRUE(!has(node.labels, exclusive) || has(group.labels, exclusive) ||
              job.cpu == CpuClass::kIdle);

  std::int64_t of_group_here = 1;
  bool has_company = group.with.empty() || has(group.tags, group.with);
  for (const auto& [other_id, task] : tasks_) {
    if (other_id == id) continue;
    const NodeSpec& there = nodes_[raw(task.node)].spec;
    const auto shares = [&](Scope scope) {
      return scope == Scope::kNode ? there.name == node.name : there.rack == node.rack;
    };
    const GroupSpec& other = group_of(other_id);
    EXPECT_FALSE(other_id.job == id.job && job.spec.near && !shares(*job.spec.near));
    EXPECT_FALSE(&other == &group && group.spread && shares(*group.spread));
    if (!shares(Scope::kNode)) continue;
    EXPECT_FALSE(has(other.tags, group.avoid) || has(group.tags, other.avoid));
    has_company = has_company || has(other.tags, group.with);
    of_group_here += &other == &group ? 1 : 0;
  }
  EXPECT_TRUE(has_company);
  EXPECT_LE(of_group_here, group.max_per_node.value_or(of_group_here));
}

// A job for which a task was killed goes on getting room until it starts, unless it is overtaken.
void RandomCluster::check_takers() {
  std::erase_if(owed_, [&](const auto& owed) {
    const auto taker = jobs_.find(owed.first);
    if (taker == jobs_.end() || taker->second.status.total().left() == 0 ||
        taker->second.status.cancelling) {
      return true;
    }
    return std::ranges::any_of(started_, [&](AttemptId id) {
      const JobRecord& starter = jobs_.at(id.job);
      return id.job == owed.first || (starter.job->spec.queue == taker->second.job->spec.queue &&
                                      starter.status.priority > taker->second.status.priority);
    });
  });
  for (const auto& [id, since] : owed_) {
    const WaitReason reason = control_.view().why_waiting(id, now_).value();
    EXPECT_TRUE(std::holds_alternative<Preempting>(reason))
        << "job " << raw(id) << ": " << explain(reason);
  }
}

}  // namespace heddle::testing
