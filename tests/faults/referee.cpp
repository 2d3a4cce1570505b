#include "faults/referee.h"

#include <algorithm>

#include "codec/model_records.h"

namespace heddle::faults {
namespace {

// With its node, and so perhaps while it still ran.
bool was_given_up(const Attempt& attempt) { return attempt.outcome.note.starts_with("its node"); }

}  // namespace

void Referee::expect(bool holds, AttemptId id, std::string_view otherwise) {
  if (!holds) stage_.violate(compose("attempt {} {}", to_string(id), otherwise));
}

void Referee::on_acknowledged(JobId id, const std::string& name) {
  if (!acknowledged_.emplace(id, name).second) {
    stage_.violate(compose("two jobs were acknowledged as {}", raw(id)));
  }
  check_acknowledged();
}

void Referee::on_cancel_acknowledged(JobId id) {
  cancelled_.insert(id);
  check_acknowledged();
}

void Referee::check_acknowledged() {
  for (const auto& [id, name] : acknowledged_) {
    const auto stored = etcd_.tables->jobs.find(id);
    if (stored == etcd_.tables->jobs.end() || stored->second.job->spec.name != name) {
      stage_.violate(compose("job {} was acknowledged, and is lost", raw(id)));
    } else if (const JobStatus& status = stored->second.status;
               cancelled_.contains(id) && !status.cancelling && !is_over(status.state)) {
      stage_.violate(compose("the cancel of job {} was acknowledged, and is lost", raw(id)));
    }
  }
}

void Referee::on_order_to_start(const std::string& node, const Launch& launch) {
  const AttemptId id = launch.attempt;
  expect(ordered_.emplace(id, Truth{}).second, id, "starts twice");
  const Attempt* const stored = etcd_.tables->find(id);
  expect(stored != nullptr && stored->node == node && stored->launched, id,
         "starts, but the store does not say so");
  expect(stored == nullptr || stored->state == State::kRunning || was_given_up(*stored), id,
         "starts after it was found missing");
}

void Referee::on_process_start(const Launch& launch) { processes_.insert(launch.attempt); }

void Referee::on_process_end(const Launch& launch) {
  processes_.erase(launch.attempt);
  on_process_rests(launch);
}

void Referee::on_process_runs(const Launch& launch) {
  std::set<AttemptId>& running = running_[{launch.attempt.job, launch.group, launch.index}];
  running.insert(launch.attempt);
  if (running.size() == 1) return;
  const JobSpec& spec = launch.job->spec;
  expect(!spec.fence, launch.attempt, "is fenced, and runs beside another of its task");
  const auto counts = [&](AttemptId id) { return !on_removed_nodes_.contains(id); };
  expect(spec.runs_on || std::ranges::count_if(running, counts) <= 1, launch.attempt,
         "runs beside another of its task, which is not frozen");
  stage_.count("state: unfenced task has two attempts alive");
}

void Referee::on_process_rests(const Launch& launch) {
  running_[{launch.attempt.job, launch.group, launch.index}].erase(launch.attempt);
}

void Referee::on_outcome(AttemptId id, const Outcome& outcome, bool is_own_result) {
  ordered_[id] = {.outcome = outcome, .is_own_result = is_own_result};
}

void Referee::on_forget(AttemptId id) {
  const Attempt* const stored = etcd_.tables->find(id);
  expect(stored != nullptr && stored->state != State::kRunning, id,
         "is forgotten before its end is stored");
}

// The wait for a node may start when the true leader last heard it. A lease is 9/10 of that wait.
void Referee::on_lease(const std::string& key, Duration ends, Duration length) {
  if (ends > last_heard_[key] + (length * 10 / 9)) {
    stage_.violate(compose("the lease of {} outlasts the time at which it may be given up", key));
  }
}

void Referee::check_fence(AttemptId id, Duration lease_length) {
  const Attempt* const stored = etcd_.tables->find(id);
  if (stored == nullptr || stored->state != State::kRunning) return;
  expect(lease_length < etcd_.tables->nodes.at(stored->node).timeout, id,
         "is fenced by a longer lease than the next leader would wait");
}

void Referee::before_write(const Batch& batch) {
  money.before_write(batch.market);
  const Tables& tables = *etcd_.tables;
  for (const auto& [id, status] : batch.statuses) {
    const auto stored = tables.jobs.find(id);
    if (stored != tables.jobs.end() && is_over(stored->second.status.state)) {
      stage_.violate(compose("job {} changes after its end", raw(id)));
    }
  }
  for (const Attempt& attempt : batch.attempts) {
    const Attempt* const stored = tables.find(attempt.id);
    placed_at_.emplace(attempt.id, stage_.now());
    if (stored == nullptr) continue;
    expect(stored->state == State::kRunning, attempt.id, "changes after its end");
    if (!stored->reason) check_time_limit(attempt);
    if (attempt.state != State::kRunning) check_end(*tables.jobs.at(attempt.id.job).job, attempt);
  }
  for (const auto& [name, node] : batch.nodes) note_node(name, node);
}

void Referee::note_node(const std::string& name, const std::optional<NodeRecord>& node) {
  stage_.trace(
      "store", "node {} {}", name,
      node ? compose("lost={} timeout={}ms", node->is_lost, node->timeout.count()) : "removed");
  const auto before = etcd_.tables->nodes.find(name);
  if (before == etcd_.tables->nodes.end() || (node && node->key == before->second.key)) return;
  for (const auto& [id, attempt] : etcd_.tables->attempts) {
    if (attempt.node == name) (node ? on_replaced_nodes_ : on_removed_nodes_).insert(id);
  }
}

// The slack is for an uptime that runs fast.
void Referee::check_time_limit(const Attempt& attempt) {
  const std::optional<Duration> limit = etcd_.tables->jobs.at(attempt.id.job).job->spec.time_limit;
  if (!has_one_clock || !limit || attempt.reason != EndReason::kTimeLimit) return;
  expect(stage_.now() - placed_at_.at(attempt.id) >= *limit * 98 / 100, attempt.id,
         "is stopped before its time limit");
}

// `heddle cancel` reports success for a job that is over and has no unreachable node.
void Referee::check_cancelled(const ClusterView& view) {
  for (const AttemptId id : processes_) {
    if (!cancelled_.contains(id.job) || view.is_unfinished(id.job)) continue;
    stage_.count("state: cancelled job has a stray process");
    expect(!view.unreachable_nodes(id.job).empty() || on_removed_nodes_.contains(id) ||
               on_replaced_nodes_.contains(id),
           id, "lives, though its cancel is reported as done");
  }
}

void Referee::check_end(const Job& job, const Attempt& attempt) {
  const AttemptId id = attempt.id;
  stage_.trace("store", "{} is {}: it {}", to_string(id), name_of(attempt.state),
               attempt.message.str());
  if (attempt.reason == EndReason::kPreempted) stage_.count("state: attempt preempted");
  if (attempt.reason == EndReason::kTimeLimit) stage_.count("state: attempt out of time");
  if (was_given_up(attempt)) stage_.count("state: attempt given up with its node");
  const auto truth = ordered_.find(id);
  if (truth == ordered_.end()) {
    if (attempt.launched) stage_.count("state: order to start never arrived");
    expect(attempt.outcome.interrupted, id, "never ran, but has a result");
    return;
  }
  if (only_managers_fail && !job.spec.fence) {
    const bool is_silenced =
        job.is_master(attempt.group) && attempt.reason == EndReason::kTimeLimit;
    expect(attempt.reason != EndReason::kNodeLost && !is_silenced, id,
           "was stopped by a manager outage alone");
  }
  if (was_given_up(attempt)) {
    expect(!job.spec.fence || truth->second.outcome, id,
           "is fenced, and is given up while it runs");
  } else {
    check_result(job, attempt, truth->second);
  }
}

void Referee::check_result(const Job& job, const Attempt& attempt, const Truth& truth) {
  const AttemptId id = attempt.id;
  expect(truth.outcome.has_value(), id, "has ended in the store, but runs");
  if (!truth.outcome) return;
  expect(attempt.outcome.exit_code == truth.outcome->exit_code &&
             attempt.outcome.signal == truth.outcome->signal,
         id, "is stored with a result that is not its own");
  if (job.is_master(attempt.group)) return;  // Its word counts, not its exit.
  const bool has_succeeded = truth.is_own_result && truth.outcome->exit_code == 0;
  expect(has_succeeded || attempt.state != State::kSucceeded, id,
         "is falsely said to have succeeded");
  // After a notice or a stop, nobody can tell a task's own end from its answer to the signal.
  if (has_succeeded && !truth.outcome->interrupted && truth.outcome->warned == Warned::kNever) {
    expect(attempt.state == State::kSucceeded, id, "succeeded, and that was thrown away");
  }
}

void Referee::check_ledger(const ClusterView& view) {
  view.audit();
  check_cancelled(view);
  money.check_ledger(view.market(), etcd_.tables->market);
  std::map<std::string_view, Resources> used;
  std::int64_t memory_mib = 0;
  for (const auto& [id, attempt] : etcd_.tables->attempts) {
    if (attempt.state != State::kRunning) continue;
    const Resources shape = etcd_.tables->jobs.at(id.job).job->shape(attempt.group);
    used[attempt.node] += shape;
    memory_mib += shape.memory_mib;
  }
  for (const NodeView& node : view.nodes()) {
    if (node.used != used[node.spec.name] || !node.used.fits_in(node.spec.capacity)) {
      stage_.violate(
          compose("the use of {} is not that of its tasks, or too high", node.spec.name));
    }
    memory_mib -= node.used.memory_mib;
    if (node.state == NodeState::kSetAside) stage_.count("state: commit with a node set aside");
  }
  if (memory_mib != 0) stage_.violate("a task runs on no node");
  if (stage_.chance.one_in(8)) check_queues(view);  // It costs as much as all the rest.
}

void Referee::check_list(Manager& manager) {
  const auto written = [](const Result<std::vector<JobRecord>>& jobs) {
    std::string text;
    for (const auto& [job, status] : jobs.value()) {
      text += "\n" + record::write(*job) + record::write(status);
    }
    return text;
  };
  const JobQuery all{.limit = -1};
  const std::string listed = written(manager.list_jobs({.uid = 0}, all));
  const std::string stored = written(manager.store().list_jobs(all));
  if (listed != stored) {
    stage_.violate(compose("the list of jobs is{}\nbut the store has{}\n", listed, stored));
  }
}

void Referee::check_queues(const ClusterView& view) {
  std::map<std::string_view, std::int64_t> memory_mib;
  for (const auto& [id, attempt] : etcd_.tables->attempts) {
    if (attempt.state != State::kRunning) continue;
    const Job& job = *etcd_.tables->jobs.at(id.job).job;
    memory_mib[job.spec.queue] += job.shape(attempt.group).memory_mib;
    memory_mib[kRootPath] += job.shape(attempt.group).memory_mib;
  }
  const std::vector<QueueView> views = view.queues();
  for (std::size_t position = 0; position < views.size(); ++position) {
    const std::string& path = view.cluster().queues[position].path;
    if (views[position].used.find(kMemory)->second != static_cast<double>(memory_mib[path])) {
      stage_.violate(compose("the use of queue {} is not that of its tasks", path));
    }
  }
}

std::string Referee::find_unsettled() const {
  for (const auto& [id, record] : etcd_.tables->jobs) {
    if (!is_over(record.status.state)) return compose("job {} has not ended", raw(id));
  }
  for (const auto& [id, attempt] : etcd_.tables->attempts) {
    if (attempt.state == State::kRunning) return compose("attempt {} holds room", to_string(id));
  }
  return "";
}

}  // namespace heddle::faults
