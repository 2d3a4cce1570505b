// The part of Control that follows a node from its joining to its loss.

#include <algorithm>

#include "base/text.h"
#include "core/lifecycle/control.h"

namespace heddle {
namespace {

constexpr Duration kTimeAside = std::chrono::minutes(10);
// Users' failing jobs must not be able to empty the cluster.
constexpr std::int64_t kOneAsideIn = 3;
// One faulty agent must not push the ids to where all others' reports are refused.
constexpr std::uint64_t kHighestSkipped = std::uint64_t{1} << 30;

const Start* as_start_on(NodeId node, const Decision& decision) {
  const auto* const start = std::get_if<Start>(&decision);
  return start != nullptr && start->node == node ? start : nullptr;
}

}  // namespace

Result<> Control::enroll_node(const std::string& name, const std::string& key) {
  const NodeId id = node_named(name);
  NodeLife& node = nodes_[raw(id)];
  const std::int64_t tasks = std::ssize(scheduler_.ledger().tasks[raw(id)]);
  if (node.record.key != key && (node.is_connected || (tasks > 0 && !node.record.key.empty()))) {
    return fail(
        {.code = ErrorCode::kConflict,
         .cause = compose("the name {} is taken by another node, which {}", quote(name),
                          node.is_connected ? "is connected" : "has " + counted(tasks, "task")),
         .remedy = "choose another with --name or, if that machine is gone for good, free the "
                   "name with `heddle node remove`"});
  }
  if (tasks == 0 && !node.is_connected) node.record.is_lost = true;  // Until it reports.
  node.record.key = key;
  node.is_removed = false;
  save_node(id);
  return {};
}

Result<> Control::check_node(const NodeReport& report) const {
  const NodeLife* const node = find_node(report.spec.name);
  if (node == nullptr || node->record.key != report.key) {
    return fail({.code = ErrorCode::kUnauthenticated,
                 .cause = compose("the node {} was removed from the cluster, or its name has "
                                  "passed to another machine",
                                  quote(report.spec.name)),
                 .remedy = "join again with --token, from `heddle join-token`"});
  }
  const ResourceNames& names = scheduler_.ledger().names;
  const auto is_new = [&](const auto& resource) { return !names.find(resource.first); };
  if (names.count() + static_cast<Kind>(std::ranges::count_if(report.spec.resources, is_new)) <=
      kKinds) {
    return {};
  }
  return invalid(compose("with this node's, the cluster would have more than {} named resources",
                         kKinds - kFirstNamedKind),
                 "take some out of resources under [local]");
}

NodeId Control::observe_node(Time now, const NodeReport& report) {
  const NodeId id = node_named(report.spec.name);
  NodeLife& node = nodes_[raw(id)];
  const bool was_lost = std::exchange(node.record.is_lost, false);
  node.is_removed = false;
  node.is_connected = true;
  node.is_leaving = !report.accepts_tasks;
  node.trouble = report.trouble;
  node.record.spec = report.spec;
  node.record.key = report.key;
  scheduler_.set_node(id, report.spec, presence_of(id));
  round_.reweigh.push_back(id);
  skip_ids_in(report);
  const bool has_fenced = end_missing(now, id, report);
  stop_unwanted(now, id, report);
  update_presence(id);

  // A fenced task may still go by a longer timeout of an earlier leader's.
  node.record.timeout =
      std::max(cluster().node_timeout, has_fenced ? node.record.timeout : Duration::zero());
  // For an agent this is written even if nothing changed: only the leader can write, so a manager
  // that has been deposed without knowing it never gets to give the node orders.
  if (!report.key.empty() || was_lost) save_node(id);
  return id;
}

// The nodes are about to hear of a longer timeout, which the next leader must then keep to.
void Control::promise_timeout() {
  for (const auto& [name, id] : node_ids_) {
    NodeLife& node = nodes_[raw(id)];
    if (!node.is_connected || node.record.timeout >= cluster().node_timeout) continue;
    node.record.timeout = cluster().node_timeout;
    save_node(id);
  }
}

// An attempt that the node does not know either never started, or died with the machine. Its task
// gets a new attempt in both cases, so no attempt can start twice. Returns whether any is fenced.
bool Control::end_missing(Time now, NodeId node, const NodeReport& report) {
  std::set<AttemptId> unsent;
  for (const Decision& decision : round_.decisions) {
    if (const Start* const start = as_start_on(node, decision)) {
      unsent.insert(start->launch.attempt);
    }
  }
  bool has_fenced = false;
  for (const Task& task : NodeTasks(scheduler_.ledger().tasks[raw(node)])) {
    const AttemptId id = task.id;
    LiveJob& live = jobs_.at(id.job);
    RunningAttempt& running = live.running.at(id.serial);
    has_fenced = has_fenced || live.job->spec.fence;
    // A master cannot be blamed for a silence while nobody listened.
    if (live.status.master && running.group == 0) hear_from_master(now, id.job);
    // Its master launched it on a NodeManager, or the store was restored from a backup.
    if (report.attempts.contains(id)) note_launch(running);
    if (!running.launched) {
      if (running.reason || !report.accepts_tasks) stop(live, running, EndReason::kNodeLost);
    } else if (!report.attempts.contains(id) && !unsent.contains(id)) {
      lose_attempt(now, node, id, "the node has no record of it");
    }
  }
  return has_fenced;
}

void Control::stop_unwanted(Time now, NodeId node, const NodeReport& report) {
  for (const auto& [id, outcome] : report.attempts) {
    const RunningAttempt* const known = find_running(id);
    if (outcome) {
      observe_end(now, node, id, *outcome);
    } else if (known == nullptr || known->node != node) {
      round_.decisions.emplace_back(Stop{.node = node, .attempt = id, .urgency = Urgency::kAtOnce});
    } else if (const std::optional<EndReason> reason = known->reason) {
      LiveJob& live = jobs_.at(id.job);
      stop(live, live.running.at(id.serial), *reason);  // The order may not have arrived.
    }
  }
}

void Control::observe_start(NodeId node, AttemptId id) {
  const RunningAttempt* const known = find_running(id);
  if (known == nullptr || known->node != node) {  // Its grant was taken back first.
    round_.decisions.emplace_back(Stop{.node = node, .attempt = id, .urgency = Urgency::kAtOnce});
    return;
  }
  LiveJob& live = jobs_.at(id.job);
  RunningAttempt& running = live.running.at(id.serial);
  note_launch(running);
  if (running.reason) stop(live, running, *running.reason);
}

void Control::note_launch(RunningAttempt& running) {
  if (std::exchange(running.launched, true)) return;
  running.deadline = kNoEnd;
  stopped_unlaunched_.erase(running.id);
  save(running);
}

// Of a worker that is not known to be launched. The node's next report settles it.
bool Control::may_have_started(const RunningAttempt& running) const {
  const NodeLife& node = nodes_[raw(running.node)];
  return node.record.spec.kind == NodeKind::kNodeManager && !node.is_connected;
}

void Control::void_grants(Time now, const std::string& name) {
  const NodeId node = node_ids_.at(name);
  for (const Task& task : NodeTasks(scheduler_.ledger().tasks[raw(node)])) {
    if (find_running(task.id)->launched) continue;
    lose_attempt(now, node, task.id, "its NodeManager came or went before it was started");
  }
}

void Control::lose_attempt(Time now, NodeId node, AttemptId id, std::string note) {
  LiveJob& live = jobs_.at(id.job);
  std::optional<EndReason>& reason = live.running.at(id.serial).reason;
  // Lost with a member of its gang, not stopped for that one's loss.
  if (reason == EndReason::kCancelled && live.status.gang && !live.status.cancelling) {
    reason.reset();
  }
  observe_end(now, node, id, {.interrupted = true, .note = std::move(note)});
}

// A store that was restored from a backup is behind its nodes. Were their ids given out again, a
// new job would come by an old one's logs.
void Control::skip_ids_in(const NodeReport& report) {
  const auto skip = [&](JobId job) {
    if (raw(job) <= kHighestSkipped) last_job_ = std::max(last_job_, job);
  };
  skip(report.last_logged_job);
  for (const auto& [id, outcome] : report.attempts) {
    skip(id.job);
    LiveJob* const live = jobs_.find(id.job);
    if (live == nullptr || live->status.attempts >= id.serial || id.serial > kHighestSkipped) {
      continue;
    }
    live->status.attempts = id.serial;
    touch(*live);
  }
}

void Control::observe_silence(const std::string& name) {
  const NodeId id = node_ids_.at(name);
  NodeLife& node = nodes_[raw(id)];
  node.is_connected = false;
  if (node.is_leaving && scheduler_.ledger().tasks[raw(id)].empty()) {
    node.record.is_lost = true;  // It has said goodbye, so there is nothing to wait for.
    save_node(id);
  }
  update_presence(id);
}

void Control::lose_node(Time now, const std::string& name) {
  lose_all_on(now, node_ids_.at(name), "its node was silent for longer than node_timeout");
}

void Control::lose_all_on(Time now, NodeId id, const std::string& note) {
  nodes_[raw(id)].record.is_lost = true;
  std::erase_if(round_.decisions,
                [&](const Decision& one) { return as_start_on(id, one) != nullptr; });
  for (const Task& task : NodeTasks(scheduler_.ledger().tasks[raw(id)])) {
    lose_attempt(now, id, task.id, note);
  }
  save_node(id);
}

Result<> Control::drain_node(const std::string& name, std::optional<Time> deadline) {
  const NodeId id = TRY(existing_node(name));
  NodeRecord& record = nodes_[raw(id)].record;
  record.is_draining = true;
  record.drain_deadline = deadline;
  if (deadline) node_alarms_.emplace(*deadline, id);
  save_node(id);
  return {};
}

Result<> Control::resume_node(const std::string& name) {
  const NodeId id = TRY(existing_node(name));
  NodeLife& node = nodes_[raw(id)];
  node.record.is_draining = false;
  node.record.drain_deadline.reset();
  node.aside_until.reset();
  save_node(id);
  return {};
}

Result<> Control::remove_node(Time now, const std::string& name) {
  const NodeId id = TRY(existing_node(name));
  NodeLife& node = nodes_[raw(id)];
  const auto is_fenced = [&](const Task& task) { return jobs_.at(task.id.job).job->spec.fence; };
  const NodeTasks& tasks = scheduler_.ledger().tasks[raw(id)];
  if (node.is_connected && node.record.key.empty()) {
    return invalid("`heddle up` cannot do without its own node",
                   "use `heddle node drain` to keep work off it");
  }
  if (node.is_connected ? !tasks.empty() : std::ranges::any_of(tasks, is_fenced)) {
    return fail({.code = ErrorCode::kConflict,
                 .cause = quote(name) +
                          (node.is_connected ? " still runs tasks" : " may still run fenced tasks"),
                 .remedy = node.is_connected
                               ? "empty it first, with `heddle node drain --deadline`"
                               : "wait until node_timeout has passed, and it is lost"});
  }
  node.is_connected = false;
  lose_all_on(now, id, "its node was removed from the cluster");
  node = {.record = {.spec = {.name = name}, .is_lost = true}, .is_removed = true};
  scheduler_.set_node(id, node.record.spec, Presence::kAbsent);
  round_.writes.nodes[name] = std::nullopt;
  return {};
}

// Returns when the next is due.
std::optional<Time> Control::ring_node_alarms(Time now) {
  while (!node_alarms_.empty()) {
    const auto [when, id] = *node_alarms_.begin();
    if (when > now) return when;
    node_alarms_.erase(node_alarms_.begin());
    NodeLife& node = nodes_[raw(id)];
    if (node.aside_until == when) node.aside_until.reset();
    update_presence(id);
    if (node.record.drain_deadline != when) continue;
    for (const Task& task : NodeTasks(scheduler_.ledger().tasks[raw(id)])) {
      LiveJob& live = jobs_.at(task.id.job);
      stop(live, live.running.at(task.id.serial), EndReason::kNodeLost);
    }
  }
  return std::nullopt;
}

void Control::judge_node(Time now, NodeId id, const LiveJob& live, const Attempt& attempt,
                         bool is_nodes_fault) {
  NodeLife& node = nodes_[raw(id)];
  if (attempt.state == State::kSucceeded) {
    ++successes_;
    node.streak = {};
    return;
  }
  if (!is_nodes_fault && attempt.reason != EndReason::kExited) return;
  if (node.aside_until ||
      !node.streak.add({.job = attempt.id.job,
                        .is_nodes_fault = is_nodes_fault,
                        .job_succeeds = live.status.groups[attempt.group].succeeded > 0,
                        .successes = successes_})) {
    return;
  }
  node.streak = {};
  const std::int64_t aside = std::ranges::count_if(
      nodes_, [](const NodeLife& other) { return other.aside_until.has_value(); });
  const std::int64_t ready = std::ranges::count_if(
      nodes_, [](const NodeLife& other) { return other.state(true) == NodeState::kReady; });
  if (ready < 2 || aside >= std::max<std::int64_t>(1, (ready + aside) / kOneAsideIn)) return;
  node.aside_until = now + kTimeAside;
  node_alarms_.emplace(*node.aside_until, id);
}

// A node that takes no task still counts toward shares while it runs some, or is expected back.
// Otherwise its tasks would put their queues over their shares, and others would be preempted.
Presence Control::presence_of(NodeId id) const {
  const NodeLife& node = nodes_[raw(id)];
  const bool has_tasks = !scheduler_.ledger().tasks[raw(id)].empty();
  const NodeState state = node.state(has_tasks);
  if (state == NodeState::kReady) return Presence::kOpen;
  const bool is_expected = state == NodeState::kSilent && !node.record.is_draining;
  return has_tasks || is_expected ? Presence::kClosed : Presence::kAbsent;
}

void Control::update_presence(NodeId id) {
  const Presence presence = presence_of(id);
  if (presence != scheduler_.ledger().nodes[id].presence()) {
    scheduler_.set_node(id, nodes_[raw(id)].record.spec, presence);
  }
}

void Control::save_node(NodeId id) {
  const NodeRecord& record = nodes_[raw(id)].record;
  round_.writes.nodes[record.spec.name] = record;
  update_presence(id);
}

void Control::restore_node(const NodeRecord& record) {
  const NodeId id = node_named(record.spec.name);
  nodes_[raw(id)].record = record;
  scheduler_.set_node(id, record.spec, presence_of(id));
  if (record.drain_deadline) node_alarms_.emplace(*record.drain_deadline, id);
}

NodeId Control::node_named(const std::string& name) {
  const auto [entry, is_new] = node_ids_.emplace(name, static_cast<NodeId>(nodes_.size()));
  if (is_new) {
    nodes_.push_back({.record = {.spec = {.name = name}}});
    scheduler_.set_node(entry->second, {.name = name}, Presence::kAbsent);
  }
  return entry->second;
}

const NodeLife* Control::find_node(const std::string& name) const {
  const auto found = node_ids_.find(name);
  if (found == node_ids_.end() || nodes_[raw(found->second)].is_removed) return nullptr;
  return &nodes_[raw(found->second)];
}

Result<NodeId> Control::existing_node(const std::string& name) const {
  if (find_node(name) != nullptr) return node_ids_.at(name);
  return fail({.code = ErrorCode::kNotFound,
               .cause = "there is no node " + quote(name),
               .remedy = "`heddle nodes` lists them"});
}

}  // namespace heddle
