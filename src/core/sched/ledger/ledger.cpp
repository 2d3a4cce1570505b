#include "core/sched/ledger/ledger.h"

#include <algorithm>

#include "base/error.h"
#include "core/sched/ledger/node_rules.h"

namespace heddle {
namespace {

void choose_listed(const Ledger& ledger, JobAccount& job) {
  const bool master_waits = std::ranges::any_of(job.groups, [](const Request& request) {
    return request.need.is_master && request.waiting > 0;
  });
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    Request& request = job.groups[group];
    request.is_stuck = request.waiting > 0 && count_allowed(ledger, job, group) == 0;
    request.is_listed = request.waiting > 0 && request.fits_a_node && !request.is_stuck &&
                        (request.need.is_master || !master_waits);
  }
  if (job.gang_size == 0) return;
  const bool whole = job.used[kSlotKind] == 0 && !job.is_misfit &&
                     std::ranges::all_of(job.groups, &Request::is_listed);
  for (Request& request : job.groups) request.is_listed = whole;
}

Appetite appetite_of(const Job& job) {
  const auto needs_named = [](const GroupSpec& group) { return !group.resources.empty(); };
  if (std::ranges::any_of(job.spec.groups, needs_named)) return Appetite::kForNamed;
  return job.cpu == CpuClass::kReserved ? Appetite::kForCores : Appetite::kForMemory;
}

}  // namespace

Ledger Ledger::bare() const {
  Ledger empty(ClusterSpec{.exclusive_labels = cluster.exclusive_labels});
  empty.is_bare = true;
  empty.names = names;
  empty.part_per_unit = part_per_unit;
  for (std::uint32_t id = 0; id < nodes.size(); ++id) {
    empty.set_node(NodeId{id}, nodes[NodeId{id}].spec, nodes[NodeId{id}].presence());
  }
  return empty;
}

void Ledger::set_node(NodeId id, const NodeSpec& spec, Presence presence) {
  for (const auto& [name, amount] : spec.resources) names.add(name);
  // Its tasks change their rack, zone and labels with it.
  tasks.resize(std::max<std::size_t>(tasks.size(), raw(id) + 1));
  for (const Task& task : tasks[raw(id)]) count_for_rules(id, task.job, task.group, -1);
  nodes.set_node(id, spec, names.to_room(spec.capacity, spec.resources), presence);
  sites.resize(nodes.size());
  sites[raw(id)].is_exclusive = share_a_name(spec.labels, cluster.exclusive_labels);
  has_node_managers = has_node_managers || spec.kind == NodeKind::kNodeManager;
  places.set_node(id, spec);
  for (const Task& task : tasks[raw(id)]) count_for_rules(id, task.job, task.group, 1);
}

JobSlot Ledger::add_job(std::shared_ptr<const Job> job, QueueId queue_id) {
  const JobSlot slot = jobs.allocate();
  slots.add(job->id, slot);
  const MemberSlot member = join(queue_id, job->owner.name);
  jobs[slot] = {.job = std::move(job), .queue = queue_id, .member = member};
  jobs[slot].appetite = appetite_of(*jobs[slot].job);
  for (const QueueId above : queue(queue_id).lineage) ++queue(above).jobs;
  shape_requests(jobs[slot]);
  note_rules(slot);
  return slot;
}

MemberSlot Ledger::join(QueueId leaf, const std::string& user) {
  const auto [known, is_new] = member_slots.try_emplace({leaf, user});
  if (is_new) {
    known->second = members.allocate();
    members[known->second] = {
        .queue = leaf, .weight = cluster.at(leaf).rules.weight_of_user(user), .name = user};
  }
  ++members[known->second].jobs;
  return known->second;
}

void Ledger::note_rules(JobSlot slot) {
  const JobSpec& spec = jobs[slot].job->spec;
  if (spec.gang || (spec.near && spec.groups.size() > 1)) counting_nodes.insert(slot);
  for (const GroupSpec& group : spec.groups) {
    if (!group.with.empty()) seekers.insert(slot);
    if (group.spread || group.max_per_node || group.only_node) counting_nodes.insert(slot);
  }
}

void Ledger::remove_job(JobSlot slot) {
  JobAccount& job = jobs[slot];
  ensure(job.used == Room{}, "a job leaves with no task");
  for (Request& request : job.groups) request.waiting = 0;
  list_requests(job);
  count_as_running(job, false);
  for (const QueueId above : queue(job.queue).lineage) --queue(above).jobs;
  if (--members[job.member].jobs == 0) {
    member_slots.erase({job.queue, job.job->owner.name});
    members.free(job.member);
  }
  slots.erase(job.job->id);
  seekers.erase(slot);
  counting_nodes.erase(slot);
  job = {};
  jobs.free(slot);
}

void Ledger::shape_requests(JobAccount& job) const {
  const JobSpec& spec = job.job->spec;
  job.groups.resize(spec.groups.size());
  job.gang_size = 0;
  job.gang_room = {};
  job.spans_partitions = false;
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    const GroupSpec& wanted = spec.groups[group];
    Request& request = job.groups[group];
    request.need.shape = names.to_room(job.job->shape(group), wanted.resources);
    request.need.is_master = job.job->is_master(group);
    request.need.partition = partition_of(wanted.labels);
    const CpuClass cpu = job.job->cpu;
    request.is_idle = cpu == CpuClass::kIdle;
    request.load_millicores = cpu == CpuClass::kReserved ? 0 : wanted.millicores_or_default();
    request.named_millicores = cpu == CpuClass::kShared ? wanted.millicores.value_or(0) : 0;
    request.need.enters_exclusive =
        !cluster.exclusive_labels.empty() &&
        (cpu == CpuClass::kIdle || share_a_name(wanted.labels, cluster.exclusive_labels));
    request.has_rules = job.job->is_worker(group) || spec.near || spec.prefer_near ||
                        wanted.spread || wanted.max_per_node || !wanted.labels.empty() ||
                        !wanted.tags.empty() || !wanted.avoid.empty() || !wanted.with.empty() ||
                        !wanted.prefer_nodes.empty() || !wanted.services.empty() ||
                        queue(job.queue).limits_labels;
    if (!spec.gang) continue;
    job.gang_size += wanted.count;
    job.gang_room += request.need.shape * wanted.count;
    if (request.need.partition != job.groups[0].need.partition) job.spans_partitions = true;
  }
  find_possible_nodes(*this, job);
}

void Ledger::list_requests(JobAccount& job) {
  // A hold may be waiting for this job's master to end, which waits for a worker.
  const bool passes = job.running_masters > 0 && job.used[kSlotKind] == job.running_masters;
  const bool opens = !job.has_started && queue(job.queue).limits_jobs;
  choose_listed(*this, job);
  note_user(job);
  Room pending;
  std::vector<Room> apart(partition_labels.empty() ? 0 : count_partitions());
  for (std::uint32_t group = 0; group < job.groups.size(); ++group) {
    Request& request = job.groups[group];
    Need& need = request.need;
    const bool has_turn = request.is_listed && (job.gang_size == 0 || group == 0);
    if (request.shape_class &&
        (!has_turn || need.passes_holds != passes || need.opens_job != opens)) {
      shapes.leave(*std::exchange(request.shape_class, std::nullopt));
    }
    need.passes_holds = passes;
    need.opens_job = opens;
    if (has_turn && !request.shape_class) {
      request.shape_class = shapes.join(need);
      note_task_size(job, group);
    }
    if (!request.is_listed) continue;
    const Room room = need.shape * count_allowed(*this, job, group);
    pending += room;
    if (!apart.empty()) apart[need.partition] += room;
  }
  if (passes) {
    lone_masters.emplace(job.job->id, slots.at(job.job->id));
    ++lone_changes;
  } else if (!lone_masters.empty()) {
    lone_changes += lone_masters.erase(job.job->id);
  }
  if (pending != job.pending || apart != job.pending_apart) {
    note_pending(job, pending, std::move(apart));
  }
}

void Ledger::note_pending(JobAccount& job, const Room& pending, std::vector<Room> apart) {
  for (Partition partition = 0; partition < count_partitions(); ++partition) {
    const Room more = (apart.empty() ? pending : apart[partition]) - job.pending_in(partition);
    for (const QueueId above : queue(job.queue).lineage) queue(above).in(partition).pending += more;
    note_demand(job, partition, more);
  }
  const bool waits = pending[kSlotKind] > 0;
  const bool waited = job.pending[kSlotKind] > 0;
  job.pending = pending;
  job.pending_apart = std::move(apart);
  if (waits == waited) return;
  members[job.member].waiting_jobs += waits ? 1 : -1;
  if (cluster.at(job.queue).rules.min_user_share) note_if_waiting(job, waits);
}

void Ledger::note_demand(const JobAccount& job, Partition partition, const Room& more) {
  PartitionAccount& leaf = queue(job.queue).in(partition);
  if (job.appetite == Appetite::kForMemory) leaf.demand_for_memory += more;
  if (job.appetite == Appetite::kForNamed) leaf.demand_for_named += more;
}

void Ledger::note_task_size(const JobAccount& job, std::uint32_t group) {
  PartitionAccount& leaf = queue(job.queue).in(job.groups[group].need.partition);
  leaf.task_size = leaf.task_sizes[raw(job.appetite)] = members[job.member].task_size =
      dominant(job.gang_size > 0 ? job.gang_room : job.groups[group].need.shape).second;
}

void Ledger::note_user(const JobAccount& job) {
  QueueAccount& leaf = queue(job.queue);
  if (!leaf.divides_among_users) return;
  for (const PartitionAccount& each : leaf.partitions) {
    each.waiting_users.touch(job.job->owner.name);
  }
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

void Ledger::count_as_running(JobAccount& job, bool running) {
  if (std::exchange(job.has_started, running) == running) return;
  note_user(job);
  const std::int64_t more = running ? 1 : -1;
  for (const QueueId above : queue(job.queue).lineage) {
    QueueAccount& account = queue(above);
    account.running_jobs += more;
    if (!account.limits_users) continue;
    for (PartitionAccount& each : account.partitions) {
      const auto user = each.users.try_emplace(job.job->owner.name).first;
      user->second.running_jobs += more;
      if (user->second.running_jobs == 0) each.users.erase(user);
    }
  }
}

void Ledger::add_task(NodeId node, const Task& task) {
  JobAccount& job = jobs[task.job];
  count_as_running(job, true);
  job.last_start = std::max(job.last_start, task.started);
  members[job.member].last_start = std::max(members[job.member].last_start, task.started);
  job.groups[task.group].last_start = std::max(job.groups[task.group].last_start, task.started);
  tasks[raw(node)].prefetch_keys();
  if (job.gang_size > 0 ||
      std::ranges::any_of(job.groups, [](const Request& each) { return each.need.is_master; })) {
    job.members[task.id.serial] = node;
  }
  count_ending(node, task, 1);
  charge(node, task.job, task.group, 1);
  tasks[raw(node)].insert(task).leaf = job.queue;
}

Task Ledger::remove_task(NodeId node, AttemptId id) {
  const Task* const found = find_task(node, id);
  ensure(found != nullptr, "a node gives back only what was taken");
  const Task task = *found;
  tasks[raw(node)].erase(*found);
  jobs[task.job].members.erase(id.serial);
  count_ending(node, task, -1);
  charge(node, task.job, task.group, -1);
  return task;
}

void Ledger::count_ending(NodeId node, const Task& task, std::int64_t count) {
  if (task.end == kNoEnd) return;
  for (const QueueId above : queue(jobs[task.job].queue).lineage) {
    QueueAccount& account = queue(above);
    if (!account.limits_room) continue;
    const Ending ending{.when = task.end,
                        .job = task.job,
                        .group = task.group,
                        .node = account.limits_labels ? node : NodeId{}};
    const auto entry = account.endings.try_emplace(ending).first;
    entry->second += count;
    if (entry->second == 0) account.endings.erase(entry);
  }
}

Task* Ledger::find_task(NodeId node, AttemptId id) { return tasks[raw(node)].find(id); }

void Ledger::count_for_rules(NodeId node, JobSlot slot, std::uint32_t group, std::int64_t count) {
  JobAccount& job = jobs[slot];
  Request& request = job.groups[group];
  if (!request.has_rules) return;
  const JobSpec& spec = job.job->spec;
  const GroupSpec& wanted = spec.groups[group];
  for (const std::string& tag : wanted.tags) {
    sites[raw(node)].tags.add(tag, count);
    tags.add(tag, count);
  }
  for (const std::string& tag : wanted.avoid) sites[raw(node)].avoided.add(tag, count);
  if (wanted.max_per_node) request.on_nodes.add(node, count);
  if (wanted.spread) request.spread_places.add(places.of(node, *wanted.spread), count);
  if (spec.near) job.near_places.add(places.of(node, *spec.near), count);
  if (spec.prefer_near) job.preferred_places.add(places.of(node, *spec.prefer_near), count);
  if (job.job->is_worker(group) && request.load_millicores > 0) {
    const std::int64_t named = job.worker_millicores[node] += request.load_millicores * count;
    if (named == 0) job.worker_millicores.erase(node);
  }
  if (!queue(job.queue).limits_labels) return;
  for (const QueueId above : queue(job.queue).lineage) {
    for (LabelAccount& account : queue(above).labels) {
      if (account.is_among(nodes[node].spec.labels)) account.used += request.need.shape * count;
    }
  }
}

void Ledger::take_room(NodeId node, JobSlot slot, std::uint32_t group, std::int64_t count) {
  const Request& request = jobs[slot].groups[group];
  nodes.occupy(node, request.need.shape * count, request.load_millicores * count);
  count_for_rules(node, slot, group, count);
}

void Ledger::charge(NodeId node, JobSlot slot, std::uint32_t group, std::int64_t count) {
  take_room(node, slot, group, count);
  JobAccount& job = jobs[slot];
  Request& request = job.groups[group];
  note_user(job);
  request.running += count;
  const Room room = request.need.shape * count;
  job.used += room;
  members[job.member].used += room;
  const Partition partition = request.need.partition;
  note_demand(job, partition, room);
  if (request.need.is_master) {
    job.running_masters += count;
    sites[raw(node)].masters += room;
  }
  if (request.is_idle) idle_tasks += count;
  const bool has_named = request.need.shape.has_named();
  for (const QueueId above : queue(job.queue).lineage) {
    PartitionAccount& account = queue(above).in(partition);
    account.used += room;
    account.named_millicores += request.named_millicores * count;
    if (request.need.is_master) account.masters += room;
    if (has_named) account.used_with_named += room;
    if (request.is_idle) account.used_by_idle += room;
    if (!queue(above).limits_users) continue;
    UserAccount& user = account.users[job.job->owner.name];
    user.used += room;
    if (request.need.is_master) user.masters += room;
  }
}

std::pair<Kind, double> Ledger::dominant(const Room& room) const {
  std::pair<Kind, double> most{kMemoryKind, 0};
  for (Kind kind = 0; kind < names.count(); ++kind) {
    if (const double part = part_of_cluster(room, kind); part > most.second) most = {kind, part};
  }
  return most;
}

}  // namespace heddle
