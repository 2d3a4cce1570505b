#include "core/sched/scheduler.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "core/sched/explain/explainer.h"
#include "core/sched/ledger/quotas.h"
#include "core/sched/order/filling.h"

namespace heddle {
namespace {

// A round searches again only if its starts have undone what the last search found.
constexpr int kMostSearches = 4;

// A job's place in the order goes by its part of the cluster as of its last start or end. Those
// that run are put in order again once that may be out by one part in this many.
constexpr std::int64_t kDriftOfOneIn = 256;

bool has_drifted(const Room& then, const Room& now) {
  return !std::ranges::equal(then.of, now.of, [](std::int64_t before, std::int64_t after) {
    return std::abs(after - before) <= before / kDriftOfOneIn;
  });
}

// Tasks that have had an attempt start before those that have not, and a gang starts afresh.
std::vector<NodeId> nodes_to_shun(const Ledger& ledger, const JobStatus& status) {
  const GroupStatus all = status.total();
  std::vector<NodeId> nodes;
  if (!status.gang && all.left() - all.backing_off == all.count - all.started) return nodes;
  for (const std::string& name : status.failed_nodes) {
    if (const std::optional<NodeId> node = ledger.places.find_node(name)) nodes.push_back(*node);
  }
  return nodes;
}

}  // namespace

Scheduler Scheduler::with_queues(ClusterSpec cluster) const {
  Scheduler other(std::move(cluster));
  other.state_.turnaround = state_.turnaround;
  other.state_.usage = state_.usage.detached();
  QueueTree& tree = other.state_.ledger;
  for (std::uint32_t id = 0; id < tree.queues.size(); ++id) tree.stir(QueueId{id});
  for (const NodeId id : ledger().nodes.ids()) {
    other.set_node(id, ledger().nodes[id].spec, ledger().nodes[id].presence());
  }
  return other;
}

void Scheduler::carry_over(const Scheduler& before) {
  Ledger& ledger = state_.ledger;
  const Ledger& old = before.ledger();
  for (const auto& [id, slot] : ledger.slots) {
    const JobSlot* const old_slot = old.slots.find(id);
    if (old_slot == nullptr) continue;
    const JobAccount& was = old.jobs[*old_slot];
    JobAccount& job = ledger.jobs[slot];
    job.stall = was.stall;
    job.unseated_until = was.unseated_until;
    job.claimed_spots = was.claimed_spots;
    job.yields_to = was.yields_to;
    job.last_start = was.last_start;
    ledger.members[job.member].last_start = old.members[was.member].last_start;
    for (std::size_t group = 0; group < std::min(job.groups.size(), was.groups.size()); ++group) {
      job.groups[group].last_start = was.groups[group].last_start;
    }
  }
  state_.claims.carry_over(before.state_.claims, ledger);
  state_.seniority.carry_over(before.state_.seniority, old, ledger);
}

QueueId Scheduler::add_queue(QueueSpec spec) {
  const QueueId id = state_.ledger.add_queue(std::move(spec));
  state_.order.add(state_.ledger, id);
  state_.shared_cores.note_vacancy(id);
  resolve_new_queue(state_.ledger, id);
  note_new_sibling(id);
  return id;
}

void Scheduler::remove_queue(QueueId id) {
  Ledger& ledger = state_.ledger;
  note_new_sibling(id);
  ledger.stir(ledger.cluster.at(id).parent);
  state_.order.remove(ledger, id);
  state_.shared_cores.note_vacancy(id);
  state_.usage.note_vacancy(id);
  state_.seniority.note_vacancy(id);
  ledger.remove_queue(id);
}

// A guarantee takes from those of other queues, and a weight from their capacities.
void Scheduler::note_new_sibling(QueueId id) {
  quotas_changed_ = quotas_changed_ || state_.ledger.needs_capacities ||
                    !state_.ledger.cluster.at(id).min.empty() ||
                    !state_.ledger.cluster.at(id).label_min.empty();
  state_.note_change();
}

void Scheduler::set_node(NodeId id, const NodeSpec& spec, Presence presence) {
  const Kind kinds = state_.ledger.names.count();
  state_.ledger.set_node(id, spec, presence);
  nodes_changed_ = true;
  changed_nodes_.add(id);
  state_.note_change();
  if (state_.ledger.names.count() > kinds) take_in_nodes();
}

void Scheduler::set_job(const std::shared_ptr<const Job>& job, const JobStatus& status,
                        QueueId queue) {
  Ledger& ledger = state_.ledger;
  const JobSlot* const found = ledger.slots.find(job->id);
  const bool is_new = found == nullptr;
  const JobSlot slot = is_new ? ledger.add_job(job, queue) : *found;
  JobAccount& account = ledger.jobs[slot];
  const bool is_respecified = account.job != job;
  bool differs = is_new || is_respecified;
  if (is_respecified) {
    account.job = job;
    ledger.shape_requests(account);
    ledger.note_rules(slot);
  }
  for (std::size_t group = 0; group < account.groups.size(); ++group) {
    const GroupStatus& tasks = status.groups[group];
    const std::int64_t waiting = status.cancelling ? 0 : tasks.left() - tasks.backing_off;
    differs = std::exchange(account.groups[group].waiting, waiting) != waiting || differs;
  }
  if (is_new) empty_cluster_.try_gang(ledger, slot);
  if (is_new && ledger.members[account.member].jobs == 1) {
    state_.usage.recall(ledger, account.member);
  }
  if (!is_new && account.priority != status.priority) state_.preemption.reconsider(job->id);
  if (is_new || is_respecified || account.priority != status.priority ||
      account.waiting_since != status.waiting_since) {
    state_.reviews.add(slot);
  }
  account.priority = status.priority;
  account.waiting_since = status.waiting_since;
  account.last_serial = status.attempts;
  if (status.master && account.avoided_nodes != status.master->avoided_nodes) {
    account.avoided_nodes = status.master->avoided_nodes;
    differs = true;
  }
  if (!status.failed_nodes.empty()) account.failed_nodes = nodes_to_shun(ledger, status);
  if (status.started) ledger.count_as_running(account, true);
  if (!differs) return;
  state_.reopen(queue);
  state_.note_job(slot);
}

void Scheduler::remove_job(JobId id) {
  Ledger& ledger = state_.ledger;
  const JobSlot* const found = ledger.slots.find(id);
  if (found == nullptr) return;
  const JobSlot slot = *found;
  JobAccount& job = ledger.jobs[slot];
  state_.reviews.cancel(job, slot);
  if (job.is_misfit) empty_cluster_.forget_job(id);
  state_.order.remove(ledger, slot);
  state_.reopen(job.queue);
  state_.claims.remove_job(ledger, slot);
  state_.seniority.unseat(ledger, slot);
  ledger.stir(job.queue);
  ledger.remove_job(slot);
  state_.note_change();
}

void Scheduler::occupy(NodeId node, const Attempt& attempt) {
  Ledger& ledger = state_.ledger;
  const JobSlot slot = ledger.slots.at(attempt.id.job);
  // Its node may not have reported yet, and its shape must not change while it is in the ledger.
  const Kind kinds = ledger.names.count();
  for (const auto& [name, amount] : ledger.jobs[slot].job->spec.groups[attempt.group].resources) {
    ledger.names.add(name);
  }
  if (ledger.names.count() > kinds) take_in_nodes();
  ledger.add_task(node, {.end = ledger.jobs[slot].end_of_task_started(attempt.started),
                         .id = attempt.id,
                         .job = slot,
                         .group = attempt.sized_as(),
                         .started = attempt.started,
                         .is_noticed = attempt.notice && !attempt.notice->called_off});
  state_.note_tags(*ledger.find_task(node, attempt.id));
  update_task(node, attempt);
  if (attempt.notice && !attempt.notice->called_off) {
    state_.preemption.note_noticed(node, attempt.id, *attempt.notice);
  }
  state_.note_job(slot);
}

void Scheduler::update_task(NodeId node, const Attempt& attempt) {
  Task& task = *state_.ledger.find_task(node, attempt.id);
  task.saved = attempt.checkpointed.value_or(attempt.started);
  task.preempt_cost = attempt.preempt_cost.value_or(
      state_.ledger.jobs[task.job].job->spec.groups[task.group].preempt_cost);
}

void Scheduler::note_cpu_use(Time now, NodeId node, AttemptId id, CpuTime used, Duration span) {
  Task& task = *state_.ledger.find_task(node, id);
  task.idleness.observe(used, span);
  if (task.idleness.is_idle()) task.saved = now;
}

void Scheduler::note_leaving(NodeId node, AttemptId id) {
  state_.preemption.note_leaving(node, id);
  state_.has_changed = true;
}

void Scheduler::release(NodeId node, AttemptId id) {
  Ledger& ledger = state_.ledger;
  const Task task = ledger.remove_task(node, id);
  const JobAccount& job = ledger.jobs[task.job];
  state_.claims.note_end(ledger, node, task);
  state_.seniority.note_end(id);
  // Its rules may let a task wait again now, which then ages.
  if (job.gang_size > 0 || (job.pending == Room{} && job.waiting_since)) {
    state_.reviews.add(task.job);
  }
  state_.preemption.note_end(ledger, task);
  state_.planner.note_end();
  state_.note_tags(task);
  state_.reopen(job.queue);
  state_.note_job(task.job);
}

void Scheduler::learn(const Job& job, QueueId queue, Time started, Time ended) {
  if (state_.ledger.cluster.at(queue).rules.policy != Policy::kTurnaround) return;
  state_.turnaround.learn(job, started, ended);
}

std::vector<bool> Scheduler::take_weights(const WeightSource& source) {
  std::vector<QueueSpec>& specs = state_.ledger.cluster.queues;
  std::vector<bool> changed(specs.size());
  std::map<QueueId, double> heaviest;  // By parent.
  const std::vector<QueueWeight> weights = source.weights();
  for (const auto& [queue, weight] : weights) {
    double& most = heaviest[specs[raw(queue)].parent];
    most = std::max(most, weight);
  }
  bool matters = false;
  for (const auto& [queue, weight] : weights) {
    QueueAccount& account = state_.ledger.queue(queue);
    const double unit = std::max(heaviest[specs[raw(queue)].parent] / kWeightRange, 1.0);
    const bool has_new_unit = std::exchange(account.weight_unit, unit) != unit;
    if (std::exchange(specs[raw(queue)].weight, weight) == weight && !has_new_unit) continue;
    quotas_changed_ = quotas_changed_ || state_.ledger.needs_capacities;
    if (account.jobs == 0) continue;
    changed[raw(queue)] = matters = true;
    state_.order.touch(queue);
  }
  if (!matters) return {};
  for (std::size_t id = 1; id < specs.size(); ++id) {
    if (changed[raw(specs[id].parent)]) changed[id] = true;
  }
  state_.preemption.doubt_grounds();
  state_.note_change();
  return changed;
}

// Quotas are parts of the cluster, so all of them change with it. But to most jobs, one more or one
// fewer of many like nodes makes no difference.
void Scheduler::take_in_nodes() {
  Ledger& ledger = state_.ledger;
  nodes_changed_ = quotas_changed_ = false;
  resolve_quotas(ledger);
  empty_cluster_.take_in_nodes(ledger, changed_nodes_.ids());
  const bool has_new_kind =
      std::exchange(known_kinds_, ledger.names.count()) != ledger.names.count();
  if (has_drifted(ordered_total_, ledger.nodes.total())) reorder_running();
  if (ledger.nodes.take_other_sorts() || has_new_kind) {
    for (const auto& [id, slot] : ledger.slots) reshape(slot);
  } else {
    for (const JobSlot slot : ledger.counting_nodes) {
      if (ledger.jobs[slot].gang_size == 0 || may_fit_otherwise(ledger.jobs[slot])) reshape(slot);
    }
    ++ledger.lone_changes;
  }
  changed_nodes_.clear();
  for (std::uint32_t id = 0; id < ledger.queues.size(); ++id) {
    if (ledger.queues[id].jobs == 0 || !ledger.cluster.queues[id].is_leaf) continue;
    state_.reopen(QueueId{id});
    state_.order.touch(QueueId{id});
    ledger.stir(QueueId{id});
  }
  state_.note_change();
}

// A job that runs nothing has no part of the cluster, whatever its size.
void Scheduler::reorder_running() {
  const Ledger& ledger = state_.ledger;
  ordered_total_ = ledger.nodes.total();
  if (std::ssize(ledger.slots) <= ledger.queue(kRootQueue).used()[kSlotKind]) {
    for (const auto& [id, slot] : ledger.slots) state_.order.touch(slot);
    return;
  }
  for (const NodeTasks& tasks : ledger.tasks) {
    for (const Task& task : tasks) state_.order.touch(task.job);
  }
}

void Scheduler::reshape(JobSlot slot) {
  state_.ledger.shape_requests(state_.ledger.jobs[slot]);
  empty_cluster_.try_gang(state_.ledger, slot);
  state_.note_job(slot);
  state_.reviews.add(slot);
}

// Where it would go on the empty cluster stands while those nodes do, unless a label_max is in the
// way there.
bool Scheduler::may_fit_otherwise(const JobAccount& gang) const {
  return gang.is_misfit || ledger().queue(gang.queue).limits_labels ||
         std::ranges::any_of(gang.spots_if_empty,
                             [&](const Spot& spot) { return changed_nodes_.contains(spot.node); });
}

void Scheduler::take_in_quotas() {
  Ledger& ledger = state_.ledger;
  quotas_changed_ = false;
  std::vector<Room> before(ledger.queues.size());
  const auto guarantees_of = [](const QueueAccount& queue) {
    return queue.total(&PartitionAccount::guarantee);
  };
  std::ranges::transform(ledger.queues, before.begin(), guarantees_of);
  resolve_parts(ledger);
  bool any_differs = false;
  for (std::uint32_t id = 0; id < before.size(); ++id) {
    if (guarantees_of(ledger.queues[id]) == before[id]) continue;
    state_.order.touch(QueueId{id});
    any_differs = true;
  }
  if (any_differs) state_.preemption.doubt_grounds();
  state_.note_change();
}

Rulings Scheduler::decide(Time now) {
  Ledger& ledger = state_.ledger;
  Preemption& preemption = state_.preemption;
  if (nodes_changed_) take_in_nodes();
  if (quotas_changed_) take_in_quotas();
  state_.reviews.for_each_due(now, [&](JobSlot slot) { state_.review(slot, now); });
  if (!state_.has_changed && wake_at().value_or(kNoEnd) > now) return {};

  if (state_.shared_cores.refresh(ledger, now)) state_.order.unmark_all();
  const UsageMemory::Moved moved = state_.usage.begin_round(ledger, now);
  for (const QueueId queue : moved.queues) state_.order.touch(queue);
  for (const MemberSlot member : moved.members) state_.order.touch_member(member);
  for (const JobSlot slot : state_.claims.lift_lapsed(ledger, state_.has_new_work, now)) {
    state_.reopen(ledger.jobs[slot].queue);
  }
  const Surroundings around{.shared_cores = state_.shared_cores,
                            .order = state_.order,
                            .claims = state_.claims,
                            .now = now};
  state_.planner.call_off_groundless(ledger, preemption, now);
  // Room that was freed for someone must not go to others before they have claimed it again.
  if (preemption.has_unexplained_notices()) {
    preemption.review(ledger);
    state_.order.settle(ledger);
    state_.planner.plan(ledger, preemption, around);
  }
  Rulings rulings;
  for (int searches = 0;; ++searches) {
    for (bool again = true; again;) again = Pass(state_, rulings.placements, now).run();
    if (searches == kMostSearches || !state_.planner.plan(ledger, preemption, around)) break;
  }
  state_.claims.end_round(ledger);
  state_.usage.end_round(ledger);
  preemption.settle(ledger, now, rulings.notices, rulings.spared);
  state_.has_changed = state_.has_new_work = false;
  return rulings;
}

std::optional<Time> Scheduler::wake_at() const {
  Time first = kNoEnd;
  for (const std::optional<Time> due :
       {state_.claims.lapses().due_at(), state_.usage.due_at(), state_.shared_cores.due_at(),
        state_.preemption.due_at(), state_.planner.due_at(), state_.reviews.due_at()}) {
    first = std::min(first, due.value_or(kNoEnd));
  }
  return first == kNoEnd ? std::nullopt : std::optional(first);
}

std::optional<WaitReason> Scheduler::check(const std::shared_ptr<const Job>& job, QueueId queue) {
  if (nodes_changed_) take_in_nodes();
  // A job that moves may meet the user_limit_factor of a queue that was made for it just now.
  if (quotas_changed_ && state_.ledger.slots.find(job->id) != nullptr) take_in_quotas();
  return empty_cluster_.check(state_.ledger, job, queue);
}

std::optional<WaitReason> Scheduler::why_waiting(JobId id, Time now) const {
  const Explainer explainer{.ledger = state_.ledger,
                            .order = state_.order,
                            .usage = state_.usage,
                            .claims = state_.claims,
                            .shared_cores = state_.shared_cores,
                            .preemption = state_.preemption,
                            .empty_cluster = empty_cluster_,
                            .now = now};
  return explainer.why_waiting(id);
}

std::optional<JobShare> Scheduler::share_of(JobId id) const {
  const JobSlot* const slot = state_.ledger.slots.find(id);
  if (slot == nullptr) return std::nullopt;
  return view_job(state_.ledger, shares(), *slot);
}

const Shares& Scheduler::shares() const {
  if (!state_.shares) state_.shares = compute_shares(state_.ledger);
  return *state_.shares;
}

}  // namespace heddle
