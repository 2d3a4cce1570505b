// The part of Ledger that opens and closes the accounts of queues.

#include "base/error.h"
#include "core/sched/ledger/ledger.h"

namespace heddle {

const UserAccount& QueueAccount::user(const std::string& name) const {
  static const UserAccount kIdle;
  const auto found = users.find(name);
  return found == users.end() ? kIdle : found->second;
}

void Ledger::open_account(QueueId id) {
  const QueueSpec& spec = cluster.at(id);
  QueueAccount& account = queue(id);
  QueueAccount& parent = queue(spec.parent);
  account.lineage = cluster.lineage(id);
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
  account.labels.reserve(spec.label_max.size());
  for (const auto& [label, quota] : spec.label_max) account.labels.push_back({.label = label});
}

QueueId Ledger::add_queue(QueueSpec spec) {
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

void Ledger::remove_queue(QueueId id) {
  ensure(cluster.at(id).origin == QueueOrigin::kMade && queue(id).jobs == 0 &&
             queue(id).made_children == 0,
         "only an empty queue that was made on demand goes");
  --queue(cluster.at(id).parent).made_children;
  by_path_.erase(cluster.at(id).path);
  cluster.queues[raw(id)] = {.is_leaf = false, .weight = 0, .origin = QueueOrigin::kVacant};
  queue(id) = {.is_stirred = queue(id).is_stirred};
  open_account(id);
}

std::optional<QueueId> Ledger::find_queue(std::string_view path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? std::nullopt : std::optional(found->second);
}

void Ledger::note_if_waiting(const JobAccount& job, bool waits) {
  auto& waiting = queue(job.queue).waiting;
  const auto user = waiting.try_emplace(job.job->owner.name).first;
  if (waits) {
    user->second[job.job->id] = slots.at(job.job->id);
  } else {
    user->second.erase(job.job->id);
  }
  if (user->second.empty()) waiting.erase(user);
}

}  // namespace heddle
