#include "core/sched/ledger/queue_tree.h"

#include "base/error.h"

namespace heddle {

const UserAccount& PartitionAccount::user(const std::string& name) const {
  static const UserAccount kIdle;
  const auto found = users.find(name);
  return found == users.end() ? kIdle : found->second;
}

QueueTree::QueueTree(ClusterSpec spec) : cluster(std::move(spec)), queues(cluster.queues.size()) {
  std::set<std::string> labels;
  for (const QueueSpec& each : cluster.queues) labels.merge(each.guaranteed_labels());
  partition_labels.assign(labels.begin(), labels.end());
  for (std::uint32_t id = 0; id < queues.size(); ++id) open_account(QueueId{id});
}

void QueueTree::open_account(QueueId id) {
  const QueueSpec& spec = cluster.at(id);
  QueueAccount& account = queue(id);
  QueueAccount& parent = queue(spec.parent);
  const std::vector<QueueId> lineage = cluster.lineage(id);
  account.lineage.assign(lineage.begin(), lineage.end());
  if (spec.is_vacant()) {
    vacancies_.insert(id);
  } else {
    by_path_.emplace(spec.path, id);
  }
  if (spec.origin == QueueOrigin::kMade) ++parent.made_children;
  any_queue_preempts = any_queue_preempts || spec.rules.preempt_after;

  const bool limits_users_jobs = spec.user_max_running_jobs || !spec.running_jobs_by_user.empty();
  account.divides_among_users =
      spec.is_leaf && (spec.rules.user_limit_factor || spec.rules.min_user_share);
  needs_capacities = needs_capacities || account.divides_among_users;
  account.limits_users = !spec.user_max.empty() || limits_users_jobs || account.divides_among_users;
  account.limits_jobs = spec.max_running_jobs || limits_users_jobs || parent.limits_jobs;
  account.limits_labels = !spec.label_max.empty() || parent.limits_labels;
  account.limits_room = !spec.max.empty() || !spec.user_max.empty() || !spec.label_max.empty() ||
                        account.divides_among_users;
  if (!spec.min.empty()) guaranteed.insert(id);
  account.partitions.resize(count_partitions());
  account.labels.reserve(spec.label_max.size());
  for (const auto& [label, quota] : spec.label_max) account.labels.push_back({.label = label});
}

QueueId QueueTree::add_queue(QueueSpec spec) {
  auto id = static_cast<QueueId>(queues.size());
  if (const auto vacant = vacancies_.upper_bound(spec.parent); vacant != vacancies_.end()) {
    id = vacancies_.extract(vacant).value();
    cluster.queues[raw(id)] = std::move(spec);
  } else {
    cluster.queues.push_back(std::move(spec));
    queues.emplace_back();
  }
  open_account(id);
  return id;
}

void QueueTree::remove_queue(QueueId id) {
  ensure(cluster.at(id).origin == QueueOrigin::kMade && queue(id).jobs == 0 &&
             queue(id).made_children == 0,
         "only an empty queue that was made on demand goes");
  --queue(cluster.at(id).parent).made_children;
  by_path_.erase(cluster.at(id).path);
  guaranteed.erase(id);
  cluster.queues[raw(id)] = {.is_leaf = false, .weight = 0, .origin = QueueOrigin::kVacant};
  queue(id) = {.is_stirred = queue(id).is_stirred};
  open_account(id);
}

std::vector<QueueId> QueueTree::take_stirred() {
  for (const QueueId id : stirred_) queue(id).is_stirred = false;
  return std::exchange(stirred_, {});
}

std::optional<QueueId> QueueTree::find_queue(std::string_view path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? std::nullopt : std::optional(found->second);
}

Partition QueueTree::partition_of(const std::vector<std::string>& labels) const {
  const auto found = std::ranges::find_first_of(partition_labels, labels);
  return found == partition_labels.end()
             ? kDefaultPartition
             : static_cast<Partition>(found - partition_labels.begin() + 1);
}

const Quota& QueueTree::min_in(QueueId id, Partition partition) const {
  static const Quota kNone;
  const QueueSpec& spec = cluster.at(id);
  if (partition == kDefaultPartition) return spec.min;
  const auto found = spec.label_min.find(partition_labels[partition - 1]);
  return found == spec.label_min.end() ? kNone : found->second;
}

void QueueTree::audit_tree() const {
  std::vector<std::int64_t> made(queues.size());
  for (std::uint32_t id = 1; id < queues.size(); ++id) {
    const QueueSpec& spec = cluster.queues[id];
    ensure(spec.is_vacant() == vacancies_.contains(QueueId{id}), "vacant positions are known");
    ensure(spec.is_vacant() || find_queue(spec.path) == QueueId{id},
           "a queue is known by its path");
    ensure(spec.parent < QueueId{id} && !cluster.at(spec.parent).is_vacant(),
           "a parent comes before its children");
    ensure(!spec.is_vacant() || queues[id].jobs == 0, "a vacant position has no job");
    if (spec.origin == QueueOrigin::kMade) ++made[raw(spec.parent)];
  }
  ensure(std::ranges::equal(made, queues, {}, {}, &QueueAccount::made_children),
         "a queue counts the children that were made on demand");
}

}  // namespace heddle
