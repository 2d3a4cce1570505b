#include "core/sched/ledger/audit.h"

#include "base/error.h"

namespace heddle {
namespace {

struct Recount {
  std::vector<Room> by_job;
  std::vector<QueueAccount> by_queue;
  std::map<std::pair<QueueId, std::string>, Room> on_label;
};

void recount_node(const Ledger& ledger, NodeId id, Recount& sums) {
  const NodeIndex::Node& node = ledger.nodes[id];
  Room free = node.capacity;
  for (const Task& task : ledger.tasks[raw(id)]) {
    const Request& request = ledger.request_of(task);
    const Room& shape = request.need.shape;
    free -= shape;
    sums.by_job[task.job] += shape;
    for (const QueueId above : ledger.queue(ledger.jobs[task.job].queue).lineage) {
      PartitionAccount& sum = sums.by_queue[raw(above)].in(request.need.partition);
      sum.used += shape;
      sum.users[ledger.jobs[task.job].job->owner.name].used += shape;
      sum.named_millicores += request.named_millicores;
      if (request.need.is_master) sum.masters += shape;
      for (const LabelAccount& account : ledger.queue(above).labels) {
        if (account.is_among(node.spec.labels)) sums.on_label[{above, account.label}] += shape;
      }
    }
  }
  ensure(free == node.free, "a node's use is the sum over its tasks");
}

void recount_job(const Ledger& ledger, JobSlot slot, Recount& sums) {
  const JobAccount& job = ledger.jobs[slot];
  ensure(job.used == sums.by_job[slot], "a job's use is the sum over its tasks");
  for (const QueueId above : ledger.queue(job.queue).lineage) {
    QueueAccount& sum = sums.by_queue[raw(above)];
    sum.running_jobs += job.has_started ? 1 : 0;
    for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
      sum.in(partition).pending += job.pending_in(partition);
    }
  }
  if (job.pending != Room{} && ledger.cluster.at(job.queue).rules.min_user_share) {
    sums.by_queue[raw(job.queue)].waiting[job.job->owner.name][job.job->id] = slot;
  }
}

void compare_sums(const PartitionAccount& kept, const PartitionAccount& sum) {
  ensure(kept.used == sum.used && kept.pending == sum.pending && kept.masters == sum.masters &&
             kept.named_millicores == sum.named_millicores,
         "a queue's figures in a partition are the sums over its jobs");
  for (const auto& [name, user] : kept.users) {
    ensure(user.used == sum.user(name).used, "a user's use is the sum over their tasks");
  }
}

}  // namespace

void audit_ledger(const Ledger& ledger) {
  Recount sums{.by_job = std::vector<Room>(ledger.jobs.size()),
               .by_queue = std::vector<QueueAccount>(ledger.queues.size())};
  for (QueueAccount& sum : sums.by_queue) sum.partitions.resize(ledger.count_partitions());
  for (const NodeId node : ledger.nodes.ids()) recount_node(ledger, node, sums);
  for (const auto& [id, slot] : ledger.slots) recount_job(ledger, slot, sums);
  for (std::uint32_t id = 0; id < ledger.queues.size(); ++id) {
    const QueueAccount& kept = ledger.queues[id];
    const QueueAccount& sum = sums.by_queue[id];
    ensure(kept.running_jobs == sum.running_jobs, "a queue counts its running jobs");
    for (Partition partition = 0; partition < ledger.count_partitions(); ++partition) {
      compare_sums(kept.in(partition), sum.in(partition));
    }
    ensure(kept.waiting == sum.waiting, "a leaf knows whose jobs wait in it");
    for (const LabelAccount& account : kept.labels) {
      ensure(account.used == sums.on_label[{QueueId{id}, account.label}],
             "a queue's use of a label is the sum over its tasks on those nodes");
    }
  }
  ledger.audit_tree();
}

}  // namespace heddle
