// The part of Ledger that checks the rest.

#include "base/error.h"
#include "core/sched/ledger/ledger.h"

namespace heddle {

void Ledger::audit() const {
  std::vector<Room> by_job(jobs.size());
  std::vector<QueueAccount> by_queue(queues.size());
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    Room free = nodes[NodeId{node}].capacity;
    for (const Task& task : tasks[node]) {
      const Request& request = request_of(task);
      free -= request.need.shape;
      by_job[task.job] += request.need.shape;
      for (const QueueId above : queue(jobs[task.job].queue).lineage) {
        by_queue[raw(above)].named_millicores += request.named_millicores;
        if (request.need.is_master) by_queue[raw(above)].masters += request.need.shape;
      }
    }
    ensure(free == nodes[NodeId{node}].free, "a node's use is the sum over its tasks");
  }
  for (const auto& [id, slot] : slots) {
    const JobAccount& job = jobs[slot];
    ensure(job.used == by_job[slot], "a job's use is the sum over its tasks");
    for (const QueueId above : queue(job.queue).lineage) {
      QueueAccount& sum = by_queue[raw(above)];
      sum.used += job.used;
      sum.pending += job.pending;
      sum.running_jobs += job.has_started ? 1 : 0;
      sum.users[job.job->owner.name].used += job.used;
    }
  }
  for (std::size_t id = 0; id < queues.size(); ++id) {
    const QueueAccount& kept = queues[id];
    QueueAccount& sum = by_queue[id];
    ensure(kept.used == sum.used && kept.pending == sum.pending && kept.masters == sum.masters &&
               kept.named_millicores == sum.named_millicores &&
               kept.running_jobs == sum.running_jobs,
           "a queue's figures are the sums over its jobs");
    for (const auto& [name, user] : kept.users) {
      ensure(user.used == sum.users[name].used, "a user's use is the sum over their jobs");
    }
  }
  audit_labels_and_waiting();
  audit_tree();
}

void Ledger::audit_labels_and_waiting() const {
  std::map<std::pair<QueueId, std::string>, Room> on_label;
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    for (const Task& task : tasks[node]) {
      for (const QueueId above : queue(jobs[task.job].queue).lineage) {
        for (const LabelAccount& account : queue(above).labels) {
          if (!account.is_among(nodes[NodeId{node}].spec.labels)) continue;
          on_label[{above, account.label}] += request_of(task).need.shape;
        }
      }
    }
  }
  std::vector<decltype(QueueAccount::waiting)> waiting(queues.size());
  for (const auto& [id, slot] : slots) {
    const JobAccount& job = jobs[slot];
    if (job.pending == Room{} || !cluster.at(job.queue).rules.min_user_share) continue;
    waiting[raw(job.queue)][job.job->owner.name][id] = slot;
  }
  for (std::uint32_t id = 0; id < queues.size(); ++id) {
    ensure(queues[id].waiting == waiting[id], "a leaf knows whose jobs wait in it");
    for (const LabelAccount& account : queues[id].labels) {
      ensure(account.used == on_label[{QueueId{id}, account.label}],
             "a queue's use of a label is the sum over its tasks on those nodes");
    }
  }
}

void Ledger::audit_tree() const {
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
