#include "manager/manager.h"

#include <malloc.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "core/lifecycle/access.h"
#include "manager/audited_changes.h"
#include "manager/job_reach.h"
#include "os/log.h"

namespace heddle {
namespace {

constexpr Duration kStoreRetry = std::chrono::seconds(1);
// While a deadline is ahead, rounds are this close, so that a late one shows an outage.
constexpr Duration kLongestSleep = std::chrono::seconds(5);
constexpr Duration kLateAfter = std::chrono::seconds(2);
constexpr std::int64_t kJobsRecalled = 1000;
constexpr Duration kShortestGathering{2};
constexpr Duration kLongestGathering{100};
constexpr std::int64_t kRowsPerGatheringMs = 16;
constexpr Duration kBurstIsOverAfter = std::chrono::seconds(2);

bool learns_run_times(const QueueSpec& queue) {
  return queue.rules.policy == Policy::kTurnaround ||
         (queue.child_template && learns_run_times(*queue.child_template));
}

// Under `heddle up` the one agent is this machine's, even if its name has changed since the
// attempts began.
void give_to_own_node(Snapshot& snapshot, const std::string& name) {
  std::erase_if(snapshot.nodes, [&](const NodeRecord& node) {
    return node.spec.kind == NodeKind::kAgent && node.spec.name != name;
  });
  std::set<std::string_view> kept;
  for (const NodeRecord& node : snapshot.nodes) kept.insert(node.spec.name);
  for (Attempt& attempt : snapshot.attempts) {
    if (!kept.contains(attempt.node)) attempt.node = name;
  }
}

}  // namespace

Manager::Manager(Timers& timers, ClusterSpec cluster, Store& store, MasterProtocol& protocol,
                 NodeLink* own_node)
    : timers_(timers),
      cluster_(std::move(cluster)),
      store_(store),
      protocol_(protocol),
      own_node_(own_node),
      nodes_(timers, std::bind_front(&Manager::lose_node, this)),
      stored_timeout_(cluster_.node_timeout) {}

Result<std::unique_ptr<Manager>> Manager::open(Timers& timers, ClusterSpec cluster, Store& store,
                                               MasterProtocol& protocol, NodeLink* own_node,
                                               RoundObserver* observer) {
  std::unique_ptr<Manager> manager(
      new Manager(timers, std::move(cluster), store, protocol, own_node));
  manager->observer_ = observer;
  TRY(manager->restore());
  if (own_node != nullptr) manager->connect(*own_node, [](const Result<>& /*tried_again*/) {});
  manager->run_round();
  return manager;
}

Result<> Manager::restore() {
  Snapshot snapshot = TRY(store_.load());
  TRY(check_queues_kept(cluster_, snapshot.jobs));
  if (own_node_ != nullptr) give_to_own_node(snapshot, own_node_->report().spec.name);
  control_ = std::make_unique<Control>(cluster_, snapshot);
  if (std::ranges::any_of(cluster_.queues, learns_run_times)) {
    for (const JobRecord& finished : TRY(store_.latest_finished(kJobsRecalled))) {
      control_->recall(finished);
    }
  }
  restore_nodes();
  return {};
}

void Manager::submit(const User& caller, JobSpec spec, const Reply<Admitted>& reply) {
  Result<Admitted> admitted = control_->submit(timers_.now(), caller, std::move(spec));
  if (admitted) audit(caller, audited::submission(*control_, admitted->id));
  reply_when_durable(std::move(admitted), reply);
}

void Manager::cancel(const User& caller, JobId id, Urgency urgency, const Reply<>& reply) {
  const auto make = [&]() -> Result<> {
    TRY(get_job(caller, id));
    cancel_audited(caller, id, urgency);
    return {};
  };
  reply_when_durable(make(), reply);
}

void Manager::change_job(const User& caller, JobId id, const JobChange& wanted,
                         const Reply<Changed>& reply) {
  flush();  // The right to change a job goes with its queue, and a move may still be unstored.
  const auto make = [&]() -> Result<Warnings> {
    TRY(get_job(caller, id));
    Warnings warnings;
    TRY(audit_settings(caller, id, [&]() -> Result<> {
      warnings = TRY(control_->change(caller, id, wanted));
      return {};
    }));
    return warnings;
  };
  reply_when_durable<Warnings>(make(), [this, id, reply](const Result<Warnings>& warnings) {
    const auto outcome = [&]() -> Result<Changed> {
      TRY(warnings);
      return Changed{.record = TRY(store_.find_job(id)).value(), .warnings = *warnings};
    };
    reply(outcome());
  });
}

void Manager::note_checkpoint(const User& caller, AttemptId id, const Reply<>& reply) {
  const auto make = [&]() -> Result<> {
    TRY(get_job(caller, id.job));
    return control_->note_checkpoint(timers_.now(), id);
  };
  reply_when_durable(make(), reply);
}

void Manager::set_preempt_cost(const User& caller, AttemptId id, double cost,
                               const Reply<Warnings>& reply) {
  const auto make = [&]() -> Result<Warnings> {
    TRY(get_job(caller, id.job));
    return control_->set_preempt_cost(id, cost);
  };
  reply_when_durable(make(), reply);
}

Result<> Manager::reconfigure(ClusterSpec cluster) {
  // A failed commit brings back the stored jobs, so the new queues must hold those too.
  flush();
  if (store_failure_) TRY(check_queues_kept(cluster, TRY(store_.load()).jobs));
  TRY(control_->reconfigure(cluster));
  cluster_ = std::move(cluster);
  request_round();
  return {};
}

void Manager::change(const std::function<Result<>(Control&, Time)>& make, const Reply<>& reply,
                     CommitMode mode) {
  request_round(mode);  // Even one that is refused part of the way may have changed something.
  reply_when_durable(make(*control_, timers_.now()), reply, mode);
}

void Manager::audit(const User& caller, AuditedChange change) {
  unstored_audit_.push_back(make_audit_entry(timers_.now(), caller, std::move(change)));
  request_round();
}

Result<> Manager::audit_settings(const User& caller, JobId id,
                                 const std::function<Result<>()>& make) {
  AuditValues before = audited::settings_of_job(*control_, id);
  TRY(make());
  AuditedChange change = audited::difference("job.set", to_string(id), std::move(before),
                                             audited::settings_of_job(*control_, id));
  if (change.before != change.after) audit(caller, std::move(change));
  return {};
}

void Manager::cancel_audited(const User& caller, JobId id, Urgency urgency) {
  const std::optional<JobRecord> before = control_->unfinished_job(id);
  control_->cancel(id, urgency);
  if (before && before->status.cancelling < urgency) {
    audit(caller, audited::cancellation(*before, urgency));
  }
}

void Manager::flush() {
  if (due_round_) run_round();
}

Result<JobRecord> Manager::get_job(const User& caller, JobId id) {
  std::optional<JobRecord> record = TRY(store_.find_job(id));
  if (!record && id > JobId{} && id <= TRY(store_.last_job())) {
    return fail({.code = ErrorCode::kNotFound,
                 .cause = compose("job {} has expired", raw(id)),
                 .remedy = "[history] in the config says how long finished jobs are kept"});
  }
  if (!record) {
    return fail({.code = ErrorCode::kNotFound,
                 .cause = compose("there is no job {}", raw(id)),
                 .remedy = "`heddle jobs --all` lists the ids"});
  }
  TRY(check_access(cluster_, caller, *record->job));
  return *std::move(record);
}

Result<std::vector<JobRecord>> Manager::list_jobs(const User& caller, JobQuery query) {
  // While nothing waits to be stored, the core has the same records, and they need no decoding.
  if (query.unfinished_only && !query.with_master_only && !due_round_ && !store_failure_) {
    return control_->unfinished_jobs(caller, query.after, query.limit);
  }
  return store_.list_jobs(within_reach(control_->cluster(), caller, std::move(query)));
}

Subscription Manager::watch(JobId id, std::function<void()> call) {
  return watchers_.add(id, std::move(call));
}

void Manager::request_round(CommitMode mode) {
  if (due_round_ && (mode == CommitMode::kWithOthers || !is_gathering_)) return;
  const Duration delay = mode == CommitMode::kAtOnce
                             ? Duration::zero()
                             : std::max(gather_until_ - timers_.uptime(), Duration::zero());
  is_gathering_ = delay > Duration::zero();
  due_round_ = timers_.after(delay, [this] { run_round(); });
}

void Manager::run_round() {
  due_round_.reset();
  wake_.reset();
  const Time now = timers_.now();
  if (std::exchange(wake_at_, kNoEnd) < now - kLateAfter) control_->observe_outage(now);
  const auto began = std::chrono::steady_clock::now();
  Round round = control_->decide(now);
  round.writes.audit = std::exchange(unstored_audit_, {});
  const auto decided = std::chrono::steady_clock::now();
  const Result<> stored = round.writes.empty() ? Result<>() : store_.commit(round.writes);
  const auto committed = std::chrono::steady_clock::now();
  const std::vector<Reply<>> replies = std::exchange(unanswered_, {});
  if (stored) {
    if (store_failure_ && !round.writes.empty()) {
      log_info("the store takes changes again");
      store_failure_.reset();
    }
    stored_timeout_ = cluster_.node_timeout;
    note_size(round.writes);
    carry_out(round);
    if (round.wake_at) wake_after(now, *round.wake_at - now);
  } else {
    std::ranges::copy_if(round.writes.audit, std::back_inserter(unstored_audit_),
                         audited::outlasts_failed_commit);
    recover_from(stored.error());
  }
  if (observer_ != nullptr) {
    observer_->on_round(*this, {.round = round,
                                .is_stored = stored.has_value(),
                                .deciding = decided - began,
                                .committing = committed - decided});
  }
  for (const Reply<>& reply : replies) reply(stored);
  if (!stored) return;
  for (const auto& [id, status] : round.writes.statuses) {
    watchers_.tell(id);
    if (status.master && is_over(status.state)) nodes_.end_application(id);
  }
}

void Manager::note_size(const Batch& writes) {
  const std::int64_t rows = std::ssize(writes.attempts) + std::ssize(writes.statuses);
  if (rows == 0) return;
  const Duration gathering = kShortestGathering + Duration(rows / kRowsPerGatheringMs);
  gather_until_ = timers_.uptime() + std::min(gathering, kLongestGathering);
  if (gathering < kLongestGathering) return;
  after_burst_ = timers_.after(kBurstIsOverAfter, [] { ::malloc_trim(0); });
}

void Manager::wake_after(Time now, Duration delay) {
  delay = std::min(delay, kLongestSleep);
  wake_at_ = now + delay;
  wake_ = timers_.after(delay, [this] { run_round(); });
}

// An order for a node that is away is dropped. Its report, when it returns, makes up for it.
void Manager::carry_out(const Round& round) {
  const auto find_link = [&](NodeId node) {
    return nodes_.find(control_->spec_of_node(node).name);
  };
  for (const NodeId node : round.reweigh) {
    if (control_->spec_of_node(node).kind == NodeKind::kNodeManager) continue;  // It takes none.
    if (NodeLink* const link = find_link(node)) link->weigh(control_->cpu_plan(node));
  }
  for (const Decision& decision : round.decisions) {
    const NodeId node = std::visit([](const auto& order) { return order.node; }, decision);
    NodeLink* const link = find_link(node);
    if (link == nullptr) continue;
    if (const auto* const start = std::get_if<Start>(&decision)) {
      Launch launch = start->launch;
      if (const std::optional<MasterSpec>& master = launch.job->spec.master) {
        if (launch.group == 0) launch.request = protocol_.request_for_master(launch);
        nodes_.note_host(launch.job->id, master->external_id, control_->spec_of_node(node).name);
      }
      link->start(launch);
    } else if (const auto* const warn = std::get_if<Warn>(&decision)) {
      link->warn(warn->attempt);
    } else if (const auto* const stop = std::get_if<Stop>(&decision)) {
      link->stop(stop->attempt, stop->urgency);
    } else {
      link->forget(std::get<Forget>(decision).attempt);
    }
  }
}

// Nothing of the round reached a node, so going back to the store undoes all of it, just as a
// restart would. A node keeps each outcome until it is stored, and reports it again.
void Manager::recover_from(const Error& error) {
  if (!store_failure_) log_warning(describe(error) + "; running tasks go on meanwhile");
  store_failure_ = error;
  const Result<> restored = restore();
  ensure(restored.has_value(),
         restored ? "" : "the store is readable: " + describe(restored.error()));
  wake_after(timers_.now(), kStoreRetry);
}

}  // namespace heddle
