// The part of Scheduler that takes in what happened.

#include "core/sched/scheduler.h"

#include <algorithm>

#include "core/sched/ledger/quotas.h"
#include "core/sched/place/fitter.h"

namespace heddle {

Scheduler::Scheduler(ClusterSpec cluster) : ledger_(std::move(cluster)), order_(ledger_) {}

Scheduler Scheduler::with_queues(ClusterSpec cluster) const {
  Scheduler other(std::move(cluster));
  other.turnaround_ = turnaround_;
  for (std::uint32_t id = 0; id < other.ledger_.queues.size(); ++id) other.stir(QueueId{id});
  for (std::uint32_t id = 0; id < ledger_.nodes.size(); ++id) {
    const NodeIndex::Node& node = ledger_.nodes[NodeId{id}];
    other.set_node(NodeId{id}, node.spec, node.presence());
  }
  return other;
}

void Scheduler::set_node(NodeId id, const NodeSpec& spec, Presence presence) {
  const Kind kinds = ledger_.names.count();
  ledger_.set_node(id, spec, presence);
  nodes_changed_ = true;
  note_change();
  if (ledger_.names.count() > kinds) take_in_nodes();
}

void Scheduler::set_job(const std::shared_ptr<const Job>& job, const JobStatus& status,
                        QueueId queue) {
  const JobSlot* const found = ledger_.slots.find(job->id);
  const bool is_new = found == nullptr;
  const JobSlot slot = is_new ? ledger_.add_job(job, queue) : *found;
  JobAccount& account = ledger_.jobs[slot];
  const bool is_respecified = account.job != job;
  bool differs = is_new || is_respecified;
  if (is_respecified) {
    account.job = job;
    ledger_.shape_requests(account);
    ledger_.note_if_seeker(slot);
  }
  for (std::size_t group = 0; group < account.groups.size(); ++group) {
    const std::int64_t waiting = status.cancelling ? 0 : status.groups[group].left();
    differs = std::exchange(account.groups[group].waiting, waiting) != waiting || differs;
  }
  if (is_new) try_gang_on_empty_nodes(account);
  if (!is_new && account.priority != status.priority) preemption_.reconsider(job->id);
  if (is_new || is_respecified || account.priority != status.priority ||
      account.waiting_since != status.waiting_since) {
    to_review_.push_back(slot);
  }
  account.priority = status.priority;
  account.waiting_since = status.waiting_since;
  account.last_serial = status.attempts;
  if (status.master && account.avoided_nodes != status.master->avoided_nodes) {
    account.avoided_nodes = status.master->avoided_nodes;
    differs = true;
  }
  if (status.started) ledger_.count_as_running(account, true);
  if (differs) note_job(slot);
}

void Scheduler::remove_job(JobId id) {
  const JobSlot* const found = ledger_.slots.find(id);
  if (found == nullptr) return;
  const JobSlot slot = *found;
  const JobAccount& job = ledger_.jobs[slot];
  reviews_.erase({job.review_at, slot});
  rank_steps_.erase({job.ranked_until, slot});

  order_.remove(ledger_, slot);
  order_.unbar(ledger_, job.queue);
  stir(job.queue);
  ledger_.remove_job(slot);
  note_change();
}

void Scheduler::occupy(NodeId node, const Attempt& attempt) {
  const JobSlot slot = ledger_.slots.at(attempt.id.job);
  // Its node may not have reported yet, and its shape must not change while it is booked.
  const Kind kinds = ledger_.names.count();
  for (const auto& [name, amount] : ledger_.jobs[slot].job->spec.groups[attempt.group].resources) {
    ledger_.names.add(name);
  }
  if (ledger_.names.count() > kinds) take_in_nodes();
  ledger_.add_task(node, {.end = ledger_.jobs[slot].end_of_task_started(attempt.started),
                          .id = attempt.id,
                          .job = slot,
                          .group = attempt.group,
                          .saved = attempt.started,
                          .is_noticed = attempt.notice && !attempt.notice->called_off});
  note_tags(*ledger_.find_task(node, attempt.id));
  update_task(node, attempt);
  if (attempt.notice && !attempt.notice->called_off) {
    preemption_.note_noticed(node, attempt.id, attempt.notice->taker);
  }
  note_job(slot);
}

void Scheduler::update_task(NodeId node, const Attempt& attempt) {
  Task& task = *ledger_.find_task(node, attempt.id);
  task.saved = attempt.checkpointed.value_or(attempt.started);
  task.cost = attempt.preempt_cost;
}

void Scheduler::note_leaving(NodeId node, AttemptId id) {
  preemption_.note_leaving(node, id);
  changed_ = true;
}

void Scheduler::release(NodeId node, AttemptId id) {
  const Task task = ledger_.remove_task(node, id);
  const JobSlot slot = task.job;
  timeline_.note_end(node, ledger_.request_of(task).need.shape);
  if (ledger_.jobs[slot].gang_size > 0) to_review_.push_back(slot);
  if (!preemption_.is_victim(id)) preemption_.recheck_grounds(ledger_, ledger_.jobs[slot].queue);
  preemption_.note_end(id);
  note_tags(task);
  order_.unbar(ledger_, ledger_.jobs[slot].queue);
  note_job(slot);
}

void Scheduler::learn(const Job& job, QueueId queue, Duration run) {
  if (ledger_.cluster.at(queue).rules.policy == Policy::kTurnaround) turnaround_.learn(job, run);
}

std::optional<Time> Scheduler::wake_at() const {
  Time first = kNoEnd;
  for (const std::optional<Time> due :
       {timeline_.next_lift(), shared_cores_.due_at(), preemption_.due_at()}) {
    first = std::min(first, due.value_or(kNoEnd));
  }
  // A review may let a job start. A new rank waits for the next round.
  if (!reviews_.empty()) first = std::min(first, reviews_.begin()->first);
  return first == kNoEnd ? std::nullopt : std::optional(first);
}

void Scheduler::note_change() {
  changed_ = true;
  shares_.reset();
  shared_cores_.note_change();
}

void Scheduler::note_job(JobSlot slot) {
  ledger_.list_requests(ledger_.jobs[slot]);
  stir(ledger_.jobs[slot].queue);
  order_.touch(slot);
  note_change();
}

// A request that waits for a tag which no task has is not listed.
void Scheduler::note_tags(const Task& task) {
  if (!ledger_.request_of(task).has_rules) return;
  const std::vector<std::string>& tags = ledger_.jobs[task.job].job->spec.groups[task.group].tags;
  if (std::ranges::none_of(tags,
                           [&](const std::string& tag) { return ledger_.tags.of(tag) <= 1; })) {
    return;
  }
  for (const JobSlot slot : ledger_.seekers) {
    note_job(slot);
    to_review_.push_back(slot);
  }
}

// Shares are parts of the cluster, so all of them change with it.
void Scheduler::take_in_nodes() {
  nodes_changed_ = quotas_changed_ = false;
  bare_.reset();
  resolve_quotas(ledger_);
  for (const auto& [id, slot] : ledger_.slots) {
    ledger_.shape_requests(ledger_.jobs[slot]);
    try_gang_on_empty_nodes(ledger_.jobs[slot]);
    order_.unbar(ledger_, ledger_.jobs[slot].queue);
    note_job(slot);
    to_review_.push_back(slot);
  }
}

void Scheduler::try_gang_on_empty_nodes(JobAccount& job) {
  if (job.gang_size == 0) return;
  const std::optional<NoRoom> misfit = try_on_empty_nodes(job);
  job.gang_misfit = misfit ? std::make_shared<const NoRoom>(*misfit) : nullptr;
}

// Works out the job's age and rank, and when it is to be looked at again.
void Scheduler::review(JobSlot slot, Time now) {
  JobAccount& job = ledger_.jobs[slot];
  if (!job.job) return;
  reviews_.erase({std::exchange(job.review_at, kNoEnd), slot});
  rank_steps_.erase({std::exchange(job.ranked_until, kNoEnd), slot});
  const QueueRules& rules = ledger_.cluster.at(job.queue).rules;
  job.aged_priority = job.priority;
  const auto review_after = [&](Duration wait) {
    const Time when = job.waiting_since.value_or(now - wait) + wait;
    if (when > now) job.review_at = std::min(job.review_at, when);
  };
  // A job that is being served does not age.
  if (job.waiting_since && rules.age_step && job.priority < rules.max_priority) {
    const Duration unserved = now - std::max(*job.waiting_since, job.last_start);
    const std::int64_t steps = std::max(unserved, Duration::zero()) / *rules.age_step;
    job.aged_priority = std::min(job.priority + steps, rules.max_priority);
    if (job.aged_priority < rules.max_priority && job.pending != Room{}) {
      job.review_at = now - unserved + (steps + 1) * *rules.age_step;
    }
  }
  if (rules.preempt_after) review_after(*rules.preempt_after);
  if (std::ranges::any_of(job.job->spec.groups,
                          [](const GroupSpec& group) { return !group.prefer_nodes.empty(); })) {
    review_after(kLocalityWait);
  }
  if (job.review_at != kNoEnd) reviews_.emplace(job.review_at, slot);
  if (job.waiting_since && rules.policy == Policy::kTurnaround) {
    const Turnaround::Rank rank = turnaround_.rank(*job.job, *job.waiting_since, now);
    job.rank = rank.key;
    job.ranked_until = rank.until.value_or(kNoEnd);
    if (rank.until) rank_steps_.emplace(job.ranked_until, slot);
  }
  order_.touch(slot);
  note_change();
}

void Scheduler::review_due_jobs(Time now) {
  for (const JobSlot slot : to_review_) review(slot, now);
  to_review_.clear();
  for (const auto* const steps : {&reviews_, &rank_steps_}) {
    while (!steps->empty() && steps->begin()->first <= now) review(steps->begin()->second, now);
  }
}

}  // namespace heddle
