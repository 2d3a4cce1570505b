#include "core/lifecycle/control.h"

#include <algorithm>
#include <bit>
#include <iterator>

#include "core/lifecycle/rules/made_queues.h"
#include "core/lifecycle/rules/unenforced.h"
#include "core/model/partition_warnings.h"

namespace heddle {
namespace {

ClusterSpec with_kept_queues(ClusterSpec cluster, const Snapshot& snapshot) {
  Result<ClusterSpec> whole = with_queues_of(std::move(cluster), snapshot.jobs);
  ensure(whole.has_value(), "a queue that holds jobs exists");
  return *std::move(whole);
}

// Leaves each once. Where there are many, a bit for each node of the cluster is faster than a sort.
void sort_and_merge(std::vector<NodeId>& ids, std::uint32_t nodes) {
  constexpr std::uint32_t kBits = 64;
  if (ids.size() * kBits * 8 < nodes) {
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
    return;
  }
  std::vector<std::uint64_t> words((nodes / kBits) + 1);
  for (const NodeId id : ids) words[raw(id) / kBits] |= std::uint64_t{1} << (raw(id) % kBits);
  ids.clear();
  for (std::uint32_t word = 0; word < words.size(); ++word) {
    for (std::uint64_t left = words[word]; left != 0; left &= left - 1) {
      ids.push_back(NodeId{(word * kBits) + static_cast<std::uint32_t>(std::countr_zero(left))});
    }
  }
}

}  // namespace

Control::Control(ClusterSpec cluster, const Snapshot& snapshot)
    : scheduler_(with_kept_queues(std::move(cluster), snapshot)),
      billing_(scheduler_, jobs_, round_, snapshot.market),
      notices_(scheduler_, jobs_, round_, snapshot.losses),
      admission_(scheduler_, jobs_, nodes_, billing_, round_, snapshot.last_job) {
  for (const JobRecord& job : snapshot.jobs) jobs_.restore(job);
  for (const NodeRecord& node : snapshot.nodes) nodes_.restore(node);
  for (const Attempt& attempt : snapshot.attempts) tasks_.restore(attempt);
  billing_.reweigh();
  for (auto& [id, live] : jobs_) jobs_.enter(live);
  admission_.lower_cpu_shares();
  for (const auto& [name, node] : nodes_.by_name()) nodes_.update_presence(node);
}

void Control::recall(const JobRecord& finished) {
  const std::string& path = finished.job->spec.queue;
  const QueueFinder finder = std::bind_front(&Ledger::find_queue, &view_.ledger());
  if (const std::optional<QueueId> queue = finder(path)) {
    jobs_.learn_from(*finished.job, finished.status, *queue);
  } else if (const Result<Destination> gone = plan_queue_again(view_.cluster(), path, finder)) {
    const QueueId made = admission_.open_queue(*gone);
    jobs_.learn_from(*finished.job, finished.status, made);
    jobs_.close_if_empty(made);
  }
}

void Control::recall_use(const PastUseKey& key, const PastUse& past, Time rates_end) {
  // One that has stopped growing keeps its time, by which it is forgotten.
  scheduler_.restore_usage(key, past.is_growing() ? past.as_of(rates_end) : past);
}

Result<Warnings> Control::reconfigure(ClusterSpec cluster) {
  std::vector<JobRecord> records;
  records.reserve(jobs_.all().size());
  for (const auto& [id, live] : jobs_) records.push_back({.job = live.job});
  ClusterSpec whole = TRY(with_queues_of(std::move(cluster), records));
  const Scheduler before = std::exchange(scheduler_, scheduler_.with_queues(std::move(whole)));
  billing_.take_new_config();
  jobs_.enter_all_again();
  scheduler_.carry_over(before);
  nodes_.promise_timeout();
  Warnings warnings = admission_.lower_cpu_shares();
  if (sets_a_weight(before.ledger().cluster, scheduler_.ledger().cluster)) {
    std::ranges::move(warn_of_unenforced_weights(scheduler_.ledger()),
                      std::back_inserter(warnings));
  }
  const Ledger& ledger = scheduler_.ledger();
  std::vector<NodeSpec> nodes;
  for (const NodeId id : ledger.nodes.ids()) {
    if (ledger.count_partitions() > 1 && ledger.nodes[id].counts) {
      nodes.push_back(ledger.nodes[id].spec);
    }
  }
  std::ranges::move(warn_of_partitions(ledger.cluster, nodes), std::back_inserter(warnings));
  return warnings;
}

Round Control::decide(Time now) {
  tasks_.enforce_time_limits(now);
  retries_.end_pauses(now);
  reconciler_.enforce_drains(now);
  const Time node_alarm = nodes_.next_alarm();
  // Kills come after the scheduler, which may call them off. Those of tasks that were never
  // launched free their room at once.
  do {
    tasks_.end_unlaunched(now);
    schedule(now);
    round_.wake_at = tasks_.kill_overdue(now);
  } while (tasks_.has_stopped_unlaunched());

  jobs_.write_statuses(now);
  billing_.close_round(now);
  sort_and_merge(round_.reweigh, scheduler_.ledger().nodes.size());
  const std::optional<Deadlines::Entry> deadline = jobs_.first_deadline();
  const Time wake_at = std::min(
      {round_.wake_at.value_or(kNoEnd), scheduler_.wake_at().value_or(kNoEnd),
       deadline ? deadline->first : kNoEnd, retries_.next_end().value_or(kNoEnd), node_alarm});
  if (wake_at != kNoEnd) round_.wake_at = wake_at;
  return take_round();
}

void Control::schedule(Time now) {
  jobs_.update_scheduler(now);
  const Rulings rulings = scheduler_.decide(now);
  tasks_.start_all(now, rulings.placements);
  for (const AttemptId id : rulings.spared) notices_.call_off(id);
  for (const PreemptNotice& given : rulings.notices) notices_.give(now, given);
}

// The next is likely to be as large, and its records are dear to move as it grows.
Round Control::take_round() {
  Round done = std::exchange(round_, {});
  const auto expect = [](auto& next, const auto& last) {
    next.reserve(last.size() + (last.size() / 4));
  };
  expect(round_.writes.attempts, done.writes.attempts);
  expect(round_.writes.statuses, done.writes.statuses);
  expect(round_.writes.spans, done.writes.spans);
  expect(round_.reweigh, done.reweigh);
  expect(round_.decisions, done.decisions);
  return done;
}

}  // namespace heddle
