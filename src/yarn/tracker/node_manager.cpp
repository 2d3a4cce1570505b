#include "yarn/tracker/node_manager.h"

#include <algorithm>

#include "os/identity.h"
#include "yarn/ipc/sasl_server.h"

namespace heddle::yarn {
namespace {

// Silence is counted in ticks, so time in which this process was stopped does not count.
constexpr int kMostBeatsMissed = 15;
constexpr Duration kShortestBeat{10};
// A NodeManager names an application again within this time, until its logs are aggregated.
constexpr Duration kKeptAliveFor = std::chrono::minutes(10);
// Higher bits hold an epoch, which only Hadoop's own resource manager sets.
constexpr std::int64_t kHighestContainer = (std::int64_t{1} << 40) - 1;

std::int64_t new_registration_id() { return std::stoll(random_hex(7), nullptr, 16); }

}  // namespace

NodeManager::NodeManager(EventLoop& loop, const Cluster& cluster, NodeReport report)
    : loop_(loop),
      site_(cluster.site),
      manager_(cluster.manager),
      report_(std::move(report)),
      seal_{.keys = keys_of(cluster.site, {.spec = report_.spec, .key = report_.key}),
            .registration = new_registration_id()} {}

// It starts no container between making its list and taking our answer. So a worker that is not on
// the list never ran there or died unseen, and its token is void from now on.
Result<> NodeManager::join(const pb::RegisterNodeManagerRequestProto& registration) {
  for (const pb::ApplicationIdProto& id : registration.applications()) TRY(find_job(id));
  google::protobuf::RepeatedPtrField<pb::ContainerStatusProto> held;
  for (const pb::NMContainerStatusProto& one : registration.containers()) {
    *held.Add() = status_of(one);
  }
  const Statuses statuses = TRY(identify(held));
  for (const auto& [id, status] : statuses) note_listed(id, *status);
  new_applications_.clear();
  has_joined_ = true;
  report_.serves_applications = serves_applications();
  const auto unheeded = [](const Result<>& /*the_caller_awaits_it*/) {};
  manager_.connect(*this, unheeded);
  take_statuses(statuses);
  end_missing();
  manager_.change(
      [&](Control& control, Time now) -> Result<> {
        control.reconciler().void_grants(now, report_.spec.name);
        return {};
      },
      unheeded);
  watch_for_silence();
  return {};
}

Result<std::optional<std::string>> NodeManager::hear(
    const pb::NodeHeartbeatRequestProto& heartbeat) {
  beats_missed_ = 0;
  const std::int32_t answered = heartbeat.status().response_id();
  if (last_answer_ && next_response_id(answered) == last_response_id_) {
    return last_answer_;  // It was lost.
  }
  if (answered != last_response_id_) return std::optional<std::string>();

  if (is_due_for_shutdown()) {
    hear_goodbye();
    pb::NodeHeartbeatResponseProto order;
    order.set_action(pb::SHUTDOWN);
    order.set_diagnostics("the node has been drained");
    return std::optional(order.SerializeAsString());
  }

  take_statuses(TRY(identify(heartbeat.status().containers())));
  end_missing();
  take_condition(heartbeat);
  take_kept_alive(heartbeat.status());
  if (!new_applications_.empty()) {
    manager_.links().tidy({.spec = {.name = report_.spec.name},
                           .applications = std::exchange(new_applications_, {})});
  }

  pb::NodeHeartbeatResponseProto answer = std::exchange(next_answer_, {});
  // It drops an order for a container that it is still recovering, so each is repeated.
  for (auto& [id, container] : containers_) {
    if (!container.is_unwanted || container.outcome) continue;
    container.write_id(id, *answer.add_to_stop());
    container.was_told_to_stop = true;
  }
  last_response_id_ = next_response_id(last_response_id_);
  answer.set_response_id(last_response_id_);
  answer.set_action(pb::NORMAL);
  answer.set_interval_ms(interval().count());
  last_answer_ = answer.SerializeAsString();
  send_starts();
  return last_answer_;
}

void NodeManager::hear_goodbye() {
  report_.accepts_tasks = false;
  for (auto& [id, container] : containers_) {
    if (!container.outcome) end(id, {.interrupted = true, .note = "its NodeManager shut down"});
  }
  manager_.on_node_changed(report_.spec.name);
  manager_.flush();  // Only a node that is empty can leave without being waited for.
  leave();
}

void NodeManager::leave() {
  if (!has_joined_) return;
  dismiss();
  manager_.disconnect(report_.spec.name);
}

void NodeManager::dismiss() {
  has_joined_ = false;
  next_tick_.reset();
  containers_.clear();
}

void NodeManager::Container::write_id(AttemptId attempt, pb::ContainerIdProto& id) const {
  write_container_id(application, master_number, attempt.serial, id);
}

Result<std::optional<JobId>> NodeManager::find_job(const pb::ApplicationIdProto& id) {
  if (const auto known = applications_.find(key_of(id)); known != applications_.end()) {
    return known->second;
  }
  std::string name = to_text(id);
  const std::optional<JobId> job = TRY(manager_.store().find_external(name));
  applications_[key_of(id)] = job;
  new_applications_.push_back(std::move(name));
  return job;
}

// A container of no job is left out. It is stopped with its application.
Result<NodeManager::Statuses> NodeManager::identify(
    const google::protobuf::RepeatedPtrField<pb::ContainerStatusProto>& all) {
  Statuses statuses;
  statuses.reserve(static_cast<std::size_t>(all.size()));
  for (const pb::ContainerStatusProto& status : all) {
    const std::int64_t number = status.id().number();
    const std::optional<JobId> job = TRY(find_job(status.id().attempt().application()));
    if (job && number > 0 && number <= kHighestContainer) {
      statuses.emplace_back(AttemptId{.job = *job, .serial = static_cast<std::uint64_t>(number)},
                            &status);
    } else if (status.state() == pb::C_COMPLETE) {
      *next_answer_.add_to_forget() = status.id();
    }
  }
  return statuses;
}

NodeManager::Container& NodeManager::note_listed(AttemptId id,
                                                 const pb::ContainerStatusProto& status) {
  Container& container = containers_[id];
  container.application = key_of(status.id().attempt().application());
  container.master_number = status.id().attempt().number();
  container.is_listed = true;
  container.starting.reset();
  return container;
}

void NodeManager::take_statuses(const Statuses& statuses) {
  for (const auto& [id, status] : statuses) {
    const std::size_t known = containers_.size();
    const Container& container = note_listed(id, *status);
    if (containers_.size() > known) manager_.on_attempt_started(report_.spec.name, id);
    if (status->state() == pb::C_COMPLETE && !container.outcome) {
      end(id, outcome_of(*status, container.was_told_to_stop));
    }
  }
}

void NodeManager::end_missing() {
  for (auto& [id, container] : containers_) {
    if (std::exchange(container.is_listed, false) || container.outcome) continue;
    Starting* const starting = container.starting.get();
    if (starting == nullptr) {
      end(id, {.interrupted = true, .note = "its NodeManager has no record of it"});
    } else if (starting->absences_left && --*starting->absences_left < 0) {
      end(id, starting->if_missing);
    }
  }
}

void NodeManager::end(AttemptId id, const Outcome& outcome) {
  containers_.at(id).outcome = std::make_unique<Outcome>(outcome);
  const ClusterView& known = manager_.view();
  // On an agent, the master's call to stop it would have come to the manager.
  const RunningAttempt* const stopped =
      outcome.exit_code == kStoppedByMaster ? known.find_running(id) : nullptr;
  if (stopped != nullptr && known.spec_of_node(stopped->node).name == report_.spec.name) {
    manager_.change(
        [&](Control& control, Time /*now*/) -> Result<> {
          control.masters().release(id);
          return {};
        },
        [](const Result<>& /*reported_again*/) {});
  }
  manager_.on_attempt_ended(report_.spec.name, id, outcome);
}

void NodeManager::take_kept_alive(const pb::NodeStatusProto& status) {
  std::erase_if(kept_alive_, [&](const auto& entry) { return entry.second < loop_.uptime(); });
  for (const pb::ApplicationIdProto& application : status.kept_alive()) {
    const auto job = manager_.store().find_external(to_text(application));
    if (job && *job) kept_alive_[**job] = loop_.uptime() + kKeptAliveFor;
  }
}

std::vector<JobId> NodeManager::unsent_logs() const {
  std::vector<JobId> jobs;
  jobs.reserve(kept_alive_.size());
  for (const auto& [job, until] : kept_alive_) jobs.push_back(job);
  return jobs;
}

void NodeManager::take_condition(const pb::NodeHeartbeatRequestProto& heartbeat) {
  const std::string trouble = trouble_in(heartbeat.status().health());
  bool has_changed = std::exchange(report_.trouble, trouble) != trouble;
  const bool serves = serves_applications();
  has_changed = std::exchange(report_.serves_applications, serves) != serves || has_changed;
  if (heartbeat.has_labels()) {
    const Result<std::vector<std::string>> labels = labels_in(heartbeat.labels());
    next_answer_.set_labels_accepted(labels.has_value());
    if (!labels) {
      next_answer_.set_diagnostics(describe(labels.error()));
    } else if (std::exchange(report_.spec.labels, *labels) != *labels) {
      has_changed = true;
    }
  }
  if (has_changed) manager_.on_node_changed(report_.spec.name);
}

bool NodeManager::serves_applications() const {
  const NodeLife* const node = manager_.view().find_node(report_.spec.name);
  return node == nullptr || node->is_needed(manager_.now(), [&] { return !applications_.empty(); });
}

// One that is started again after its drain stays up, to wait for `heddle node resume`.
bool NodeManager::is_due_for_shutdown() {
  const ClusterView& view = manager_.view();
  const std::optional<NodeId> id = report_.serves_applications
                                       ? std::nullopt
                                       : view.ledger().places.find_node(report_.spec.name);
  if (!id || view.view_of_node(*id).state != NodeState::kDrained) {
    was_in_service_ = true;
    return false;
  }
  // It aggregates an application's logs once it has heard of the end.
  return was_in_service_ && next_answer_.ended_applications().empty() && !manager_.store_failure();
}

NodeReport NodeManager::report() const {
  NodeReport report = report_;
  for (const auto& [id, container] : containers_) {
    report.attempts.emplace(id,
                            container.outcome ? std::optional(*container.outcome) : std::nullopt);
  }
  report.applications.reserve(applications_.size());
  for (const auto& [key, job] : applications_) {
    report.applications.push_back(to_text(application_id(key)));
  }
  return report;
}

void NodeManager::start(const Launch& launch) {
  const Job& job = *launch.job;
  const ApplicationKey application = key_in(job.spec.master->external_id);
  applications_[application] = job.id;
  containers_[launch.attempt] = {
      .application = application,
      .master_number = static_cast<std::int32_t>(launch.master_number),
      .starting = std::make_unique<Starting>(start_of_master(seal_, launch, loop_.now()))};
  if (last_answer_) send_starts();  // Until its first heartbeat, it may not have its keys.
}

// A call that failed may yet have started the master, so heartbeats have the last word. The next
// one may have been made before the call arrived.
void NodeManager::send_starts() {
  for (const auto& [id, container] : containers_) {
    Starting* const starting = container.starting.get();
    if (starting == nullptr || !starting->unsent) continue;
    starting->unsent->protection = protection_of(site_);
    starting->call = call_with_token(loop_, *std::exchange(starting->unsent, std::nullopt),
                                     [this, starting](const Result<std::string>& answer) {
                                       starting->if_missing = outcome_of_start(answer, loop_.now());
                                       starting->absences_left = 1;
                                     });
  }
}

// It has a grace of its own, whatever the urgency.
void NodeManager::stop(AttemptId id, Urgency /*urgency*/) {
  if (const auto found = containers_.find(id); found != containers_.end()) {
    found->second.is_unwanted = true;
  }
}

// As in YARN, the master brings it an increase, which it would refuse if it had it already. But a
// registration voids the token that the master has for that.
void NodeManager::resize(const NewSize& size) {
  const RunningAttempt* const attempt = manager_.view().find_running(size.attempt);
  const std::optional<JobRecord> record = manager_.view().unfinished_job(size.attempt.job);
  if (attempt == nullptr || !record || attempt->resized() == nullptr) return;
  if (attempt->resized()->has_grown && last_answer_) return;
  const Job& job = *record->job;
  const pb::ResourceRequestProto ask = ask_of(job.spec.groups.at(attempt->group));
  pb::ContainerProto& container = *next_answer_.add_to_update();
  *container.mutable_id() = container_id(job, attempt->master_number, size.attempt.serial);
  container.mutable_node()->set_host(report_.spec.address);
  container.mutable_node()->set_port(report_.spec.yarn_port);
  *container.mutable_size() = size_of(job.spec.groups.at(attempt->sized_as()));
  *container.mutable_priority() = ask.priority();
  container.set_request_id(ask.request_id());
  container.set_version(attempt->size_version());
  ContainerTokens(job).give(seal_, ContainerTokens::kWorker, loop_.now(), container);
}

void NodeManager::dump_threads(AttemptId id) {
  const auto found = containers_.find(id);
  if (found == containers_.end()) return;
  pb::SignalContainerRequestProto& signal = *next_answer_.add_signals();
  found->second.write_id(id, *signal.mutable_id());
  signal.set_signal(pb::OUTPUT_THREAD_DUMP);
}

// Until then it lists the container whenever it registers.
void NodeManager::forget(AttemptId id) {
  const auto found = containers_.find(id);
  if (found == containers_.end() || !found->second.outcome) return;
  found->second.write_id(id, *next_answer_.add_to_forget());
  containers_.erase(found);
}

void NodeManager::discard(const Leftovers& leftovers) {
  for (const std::string& name : leftovers.applications) {
    if (const auto ended = applications_.extract(key_in(name))) {
      *next_answer_.add_ended_applications() = application_id(ended.key());
    }
  }
}

void NodeManager::watch_for_silence() {
  next_tick_ = loop_.after(interval(), [this] {
    if (++beats_missed_ > kMostBeatsMissed) {
      leave();
    } else {
      watch_for_silence();
    }
  });
}

// As for agents, all the nodes together call a thousand times a second at most.
Duration NodeManager::interval() const {
  const Duration for_load = std::max(Duration(1000), Duration(manager_.links().count()));
  return std::clamp(manager_.promised_timeout() / kMostBeatsMissed, kShortestBeat, for_load);
}

}  // namespace heddle::yarn
