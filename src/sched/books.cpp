#include "sched/books.h"

#include <algorithm>

#include "model/error.h"

namespace heddle {

Books::Books(ClusterSpec spec) : cluster(std::move(spec)), queues(cluster.queues.size()) {
  for (std::uint32_t id = 0; id < queues.size(); ++id) {
    const QueueSpec& declared = cluster.queues[id];
    QueueAccount& account = queues[id];
    account.lineage = cluster.lineage(QueueId{id});
    account.limits_users = !declared.user_max.empty() || declared.user_max_running_jobs;
    account.limits_jobs = declared.max_running_jobs || declared.user_max_running_jobs ||
                          queue(declared.parent).limits_jobs;
  }
}

JobSlot Books::add_job(std::shared_ptr<const Job> job, QueueId queue_id) {
  auto slot = static_cast<JobSlot>(jobs.size());
  if (unused_slots_.empty()) {
    jobs.emplace_back();
  } else {
    slot = unused_slots_.back();
    unused_slots_.pop_back();
  }
  slots.add(job->id, slot);
  jobs[slot] = {.job = std::move(job), .queue = queue_id};
  for (const QueueId above : queue(queue_id).lineage) ++queue(above).jobs;
  shape_requests(jobs[slot]);
  return slot;
}

void Books::remove_job(JobSlot slot) {
  JobAccount& job = jobs[slot];
  ensure(job.used == Room{}, "a job leaves with no task");
  for (Request& request : job.groups) request.waiting = 0;
  list_requests(job);
  count_as_running(job, false);
  for (const QueueId above : queue(job.queue).lineage) --queue(above).jobs;
  slots.erase(job.job->id);
  job = {};
  unused_slots_.push_back(slot);
}

void Books::shape_requests(JobAccount& job) const {
  job.groups.resize(job.job->spec.groups.size());
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const GroupSpec& wanted = job.job->spec.groups[group];
    Request& request = job.groups[group];
    request.need.shape = names.to_room(job.job->shape(group), wanted.resources);
    request.need.is_master = job.job->is_master(group);
    const CpuClass cpu = job.job->cpu;
    request.load_millicores = cpu == CpuClass::kReserved ? 0 : wanted.millicores_or_default();
    request.named_millicores = cpu == CpuClass::kShared ? wanted.millicores.value_or(0) : 0;
    request.fits_a_node = nodes.any_large_enough(request.need.shape) &&
                          std::ranges::all_of(wanted.resources, [&](const auto& named) {
                            return named.second == 0 || names.find(named.first);
                          });
  }
}

void Books::list_requests(JobAccount& job) {
  const bool master_waits = std::ranges::any_of(job.groups, [](const Request& request) {
    return request.need.is_master && request.waiting > 0;
  });
  // A hold may be waiting for this job's master to end, which waits for a worker.
  const bool passes = job.running_masters > 0 && job.used[kSlotKind] == job.running_masters;
  const bool opens = !job.has_started && queue(job.queue).limits_jobs;
  Room pending;
  for (Request& request : job.groups) {
    Need& need = request.need;
    const bool listed =
        request.waiting > 0 && request.fits_a_node && (need.is_master || !master_waits);
    if (request.shape_class &&
        (!listed || need.passes_holds != passes || need.opens_job != opens)) {
      shapes.leave(*std::exchange(request.shape_class, std::nullopt));
    }
    need.passes_holds = passes;
    need.opens_job = opens;
    if (!listed) continue;
    if (!request.shape_class) request.shape_class = shapes.join(need);
    pending += need.shape * request.waiting;
  }
  const Room more = pending - std::exchange(job.pending, pending);
  for (const QueueId above : queue(job.queue).lineage) queue(above).pending += more;
}

void Books::count_as_running(JobAccount& job, bool running) {
  if (std::exchange(job.has_started, running) == running) return;
  const std::int64_t more = running ? 1 : -1;
  for (const QueueId above : queue(job.queue).lineage) {
    QueueAccount& account = queue(above);
    account.running_jobs += more;
    const std::string& user = job.job->owner.name;
    if (account.limits_users && (account.users[user].running_jobs += more) == 0) {
      account.users.erase(user);
    }
  }
}

void Books::add_task(NodeId node, const Task& task) {
  count_as_running(jobs[task.job], true);
  NodeTasks& there = tasks[raw(node)];
  there.insert(std::ranges::upper_bound(there, task.end, {}, &Task::end), task);
  charge(node, task, 1);
}

Task Books::remove_task(NodeId node, AttemptId id) {
  NodeTasks& there = tasks[raw(node)];
  const auto found = std::ranges::find(there, id, &Task::id);
  ensure(found != there.end(), "a node gives back only what was taken");
  const Task task = *found;
  there.erase(found);
  charge(node, task, -1);
  return task;
}

void Books::charge(NodeId node, const Task& task, std::int64_t count) {
  JobAccount& job = jobs[task.job];
  const Request& request = job.groups[task.group];
  const Room room = request.need.shape * count;
  nodes.occupy(node, room, request.load_millicores * count);
  job.used += room;
  if (request.need.is_master) job.running_masters += count;
  if (job.job->is_worker(task.group) &&
      (job.worker_millicores[node] += request.load_millicores * count) == 0) {
    job.worker_millicores.erase(node);
  }
  for (const QueueId above : queue(job.queue).lineage) {
    QueueAccount& account = queue(above);
    account.used += room;
    account.named_millicores += request.named_millicores * count;
    if (request.need.is_master) account.masters += room;
    if (account.limits_users) account.users[job.job->owner.name].used += room;
  }
}

std::pair<Kind, double> Books::dominant(const Room& room) const {
  std::pair<Kind, double> most{kMemoryKind, 0};
  for (Kind kind = 0; kind < names.count(); ++kind) {
    if (const double part = part_of_cluster(room, kind); part > most.second) most = {kind, part};
  }
  return most;
}

void Books::audit() const {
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
}

}  // namespace heddle
