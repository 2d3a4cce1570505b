// The part of Manager that serves nodes.

#include "base/text.h"
#include "manager/audited_changes.h"
#include "manager/manager.h"
#include "os/log.h"

namespace heddle {

void Manager::connect(NodeLink& link, const Reply<>& reply) {
  const NodeReport report = link.report();
  nodes_.connect(report.spec.name, link);
  control_->observe_node(timers_.now(), report);
  // Only an end that is stored may cost an application its files.
  reply_when_durable<void>({}, [this, report, reply](const Result<>& stored) {
    if (stored) tidy_node(report);
    reply(stored);
  });
}

void Manager::disconnect(const std::string& name) {
  nodes_.disconnect(name);
  if (control_->find_node(name) == nullptr) return;
  control_->observe_silence(name);
  await_node(name);
  request_round();
}

void Manager::on_attempt_started(const std::string& node, AttemptId id) {
  control_->observe_start(control_->id_of_node(node), id);
  request_round(CommitMode::kWithOthers);
}

// A job ends only in a round, so between rounds each end is stored.
void Manager::on_applications_found(const std::string& node,
                                    std::vector<std::string> applications) {
  tidy_node({.spec = {.name = node}, .applications = std::move(applications)});
}

void Manager::on_attempt_ended(const std::string& node, AttemptId id, const Outcome& outcome) {
  control_->observe_end(timers_.now(), control_->id_of_node(node), id, outcome);
  request_round(CommitMode::kWithOthers);
}

void Manager::on_node_changed(const std::string& name) {
  control_->observe_node(timers_.now(), nodes_.find(name)->report());
  request_round();
}

void Manager::remove_node(const User& caller, const std::string& name, const Reply<>& reply) {
  AuditValues before = audited::state_of_node(*control_, name);
  const Result<> removed = control_->remove_node(timers_.now(), name);
  if (removed) {
    audit(caller, {.action = "node.remove", .target = name, .before = std::move(before)});
    nodes_.stop_awaiting(name);
    if (NodeLink* const link = nodes_.find(name)) {
      nodes_.disconnect(name);
      link->dismiss();
    }
  }
  reply_when_durable(removed, reply);
}

void Manager::dump_threads(const Attempt& attempt) {
  if (NodeLink* const link = nodes_.find(attempt.node)) link->dump_threads(attempt.id);
}

Usage Manager::usage(AttemptId id) const {
  const RunningAttempt* const attempt = control_->find_running(id);
  const NodeLink* const link =
      attempt == nullptr ? nullptr : nodes_.find(control_->spec_of_node(attempt->node).name);
  return link == nullptr ? Usage{} : link->usage(id);
}

Usage Manager::usage(JobId id) const {
  Usage sum;
  for (const auto& [node, attempt] : control_->running_attempts(id)) {
    const Usage one = usage(attempt);
    sum.cpu_time += one.cpu_time;
    sum.memory_bytes += one.memory_bytes;
  }
  return sum;
}

// Gives a new Control the nodes as they are.
void Manager::restore_nodes() {
  for (const auto& [name, link] : nodes_.all()) {
    control_->observe_node(timers_.now(), link->report());
  }
  for (const NodeView& node : control_->nodes()) await_node(node.spec.name);
}

void Manager::await_node(const std::string& name) {
  const NodeLife& node = *control_->find_node(name);
  if (node.is_connected || node.record.is_lost) return;
  nodes_.await(name, std::max(node.record.timeout, cluster_.node_timeout));
}

void Manager::lose_node(const std::string& name) {
  const NodeLife* const node = control_->find_node(name);
  if (node == nullptr || node->record.is_lost) return;
  log_warning(compose("node {} is lost; its tasks will start elsewhere", quote(name)));
  control_->lose_node(timers_.now(), name);
  request_round();
}

// Removes what the node would have been told to while it was away.
void Manager::tidy_node(const NodeReport& report) {
  const auto tidy = [&](NodeLink& link) -> Result<> {
    Leftovers leftovers;
    for (const std::string& application : report.applications) {
      const std::optional<JobId> job = TRY(store_.find_external(application));
      if (job && control_->is_unfinished(*job)) {
        nodes_.note_host(*job, application, report.spec.name);
      } else {
        leftovers.applications.push_back(application);
      }
    }
    if (report.last_logged_job != JobId{}) {
      for (const JobRecord& oldest :
           TRY(store_.list_jobs({.unfinished_only = false, .limit = 1}))) {
        leftovers.logs_before = oldest.job->id;
      }
    }
    link.discard(leftovers);
    return {};
  };
  NodeLink* const link = nodes_.find(report.spec.name);
  if (const Result<> tidied = link == nullptr ? Result<>() : tidy(*link); !tidied) {
    log_warning(describe(tidied.error()));
  }
}

}  // namespace heddle
