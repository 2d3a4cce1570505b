#include "manager/manager.h"

#include <algorithm>

#include "control/access.h"
#include "model/text.h"
#include "os/log.h"

namespace heddle {
namespace {

constexpr Duration kStoreRetry = std::chrono::seconds(1);
constexpr std::int64_t kJobsRecalled = 1000;

bool learns_run_times(const QueueSpec& queue) { return queue.rules.policy == Policy::kTurnaround; }

}  // namespace

Manager::Manager(EventLoop& loop, ClusterSpec cluster, Store& store, NodeLink& node,
                 MasterProtocol& protocol)
    : loop_(loop), cluster_(std::move(cluster)), store_(store), node_(node), protocol_(protocol) {}

Result<std::unique_ptr<Manager>> Manager::open(EventLoop& loop, ClusterSpec cluster, Store& store,
                                               NodeLink& node, MasterProtocol& protocol) {
  std::unique_ptr<Manager> manager(new Manager(loop, std::move(cluster), store, node, protocol));
  TRY(manager->restore());
  manager->run_round();
  return manager;
}

Result<> Manager::restore() {
  Snapshot snapshot = TRY(store_.load());
  TRY(check_queues_kept(cluster_, snapshot.jobs));
  const NodeReport report = node_.report();
  // The one node is this machine, even if its name has changed since the attempts began.
  for (Attempt& attempt : snapshot.attempts) attempt.node = report.spec.name;
  control_ = std::make_unique<Control>(cluster_, snapshot);
  if (std::ranges::any_of(cluster_.queues, learns_run_times)) {
    for (const JobRecord& finished : TRY(store_.latest_finished(kJobsRecalled))) {
      control_->recall(finished);
    }
  }
  node_id_ = control_->observe_node(wall_time(), report);
  return {};
}

void Manager::submit(const User& caller, JobSpec spec, const Reply<Admitted>& reply) {
  reply_when_durable(control_->submit(wall_time(), caller, std::move(spec)), reply);
}

void Manager::cancel(const User& caller, JobId id, Urgency urgency, const Reply<>& reply) {
  const auto make = [&]() -> Result<> {
    TRY(get_job(caller, id));
    control_->cancel(id, urgency);
    return {};
  };
  reply_when_durable(make(), reply);
}

void Manager::change_job(const User& caller, JobId id, const JobChange& wanted,
                         const Reply<Changed>& reply) {
  flush();  // The right to change a job goes with its queue, and a move may still be unstored.
  const auto make = [&]() -> Result<Warnings> {
    TRY(get_job(caller, id));
    return control_->change(caller, id, wanted);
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
    return control_->note_checkpoint(wall_time(), id);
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

void Manager::change(const std::function<Result<>(Control&, Time)>& make, const Reply<>& reply) {
  request_round();  // Even one that is refused part of the way may have changed something.
  reply_when_durable(make(*control_, wall_time()), reply);
}

void Manager::on_attempt_ended(AttemptId id, const Outcome& outcome) {
  control_->observe_end(wall_time(), node_id_, id, outcome);
  request_round();
}

void Manager::on_node_changed() {
  control_->observe_node(wall_time(), node_.report());
  request_round();
}

void Manager::flush() {
  if (due_round_) run_round();
}

Result<JobRecord> Manager::get_job(const User& caller, JobId id) {
  std::optional<JobRecord> record = TRY(store_.find_job(id));
  if (!record) {
    return fail({.code = ErrorCode::kNotFound,
                 .cause = compose("there is no job {}", raw(id)),
                 .remedy = "`heddle jobs --all` lists the ids"});
  }
  TRY(check_access(cluster_, caller, *record->job));
  return *std::move(record);
}

Result<std::vector<JobRecord>> Manager::list_jobs(const User& caller, JobQuery query) {
  if (is_admin_of(cluster_, caller, kRootQueue)) return store_.list_jobs(query);
  query.owner_uid = caller.uid;
  for (std::uint32_t position = 0; position < cluster_.queues.size(); ++position) {
    if (is_admin_of(cluster_, caller, QueueId{position})) {
      query.or_in_queues.push_back(cluster_.queues[position].path);
    }
  }
  return store_.list_jobs(query);
}

Usage Manager::usage(JobId id) const {
  Usage sum;
  for (const auto& [node, attempt] : control_->running_attempts(id)) {
    const Usage one = node_.usage(attempt);
    sum.cpu_time += one.cpu_time;
    sum.memory_bytes += one.memory_bytes;
  }
  return sum;
}

Subscription Manager::watch(JobId id, std::function<void()> call) {
  return watchers_.add(id, std::move(call));
}

template <class T>
void Manager::reply_when_durable(Result<T> result, const Reply<T>& reply) {
  if (!result) {
    reply(std::move(result));
    return;
  }
  unanswered_.emplace_back([result = std::move(result), reply](const Result<>& stored) {
    reply(stored ? result : Result<T>(fail(stored.error())));
  });
  request_round();
}

void Manager::request_round() {
  if (!due_round_) due_round_ = loop_.after(Duration::zero(), [this] { run_round(); });
}

void Manager::run_round() {
  due_round_.reset();
  wake_.reset();
  const Time now = wall_time();
  const Round round = control_->decide(now);
  const Result<> stored = round.writes.empty() ? Result<>() : store_.commit(round.writes);
  const std::vector<Reply<>> replies = std::exchange(unanswered_, {});
  if (stored) {
    if (store_failure_ && !round.writes.empty()) {
      log_info("the store takes changes again");
      store_failure_.reset();
    }
    carry_out(round);
    if (round.wake_at) wake_ = loop_.after(*round.wake_at - now, [this] { run_round(); });
  } else {
    recover_from(stored.error());
  }
  for (const Reply<>& reply : replies) reply(stored);
  if (!stored) return;
  for (const auto& [id, status] : round.writes.statuses) {
    watchers_.tell(id);
    if (status.master && is_over(status.state)) protocol_.on_job_over(id);
  }
}

void Manager::carry_out(const Round& round) {
  for (const NodeId node : round.reweigh) node_.weigh(control_->cpu_plan(node));
  for (const Decision& decision : round.decisions) {
    if (const auto* const start = std::get_if<Start>(&decision)) {
      Launch launch = start->launch;
      if (launch.job->spec.master) launch.program = protocol_.translate(launch);
      node_.start(launch);
    } else if (const auto* const warn = std::get_if<Warn>(&decision)) {
      node_.warn(warn->attempt);
    } else if (const auto* const stop = std::get_if<Stop>(&decision)) {
      node_.stop(stop->attempt, stop->urgency);
    } else {
      node_.forget(std::get<Forget>(decision).attempt);
    }
  }
}

// Nothing of the round reached the node, so going back to the store undoes all of it, just as a
// restart would. The node keeps each outcome until it is stored, and reports it again.
void Manager::recover_from(const Error& error) {
  if (!store_failure_) log_warning(describe(error) + "; running tasks go on meanwhile");
  store_failure_ = error;
  const Result<> restored = restore();
  ensure(restored.has_value(),
         restored ? "" : "the store is readable: " + describe(restored.error()));
  wake_ = loop_.after(kStoreRetry, [this] { run_round(); });
}

}  // namespace heddle
