#include "yarn/translate/reports.h"

#include <algorithm>
#include <cmath>

#include "manager/node_managers.h"
#include "yarn/records/ids.h"
#include "yarn/records/parse_message.h"
#include "yarn/translate/nodes.h"

namespace heddle::yarn {
namespace {

constexpr std::int32_t kStillRunning = -1000;
constexpr std::int32_t kAborted = -100;
constexpr std::int32_t kPreempted = -102;
constexpr std::int32_t kOverMemory = -104;
constexpr std::int32_t kKilledByManager = -106;

std::string proxy_url(const Cluster& cluster, const Job& job) {
  return compose("http://{}{}{}/", cluster.site.http_address(), kProxyPrefix,
                 job.spec.master->external_id);
}

// A JVM that dies, or a resource that cannot be fetched, says why only on standard error.
std::string with_stderr(std::string message, const Attempt& attempt) {
  const std::string& tail = attempt.outcome.stderr_tail;
  if (!tail.empty()) message += "\nIts standard error ends:";
  for (const std::string_view line : split(tail, '\n')) message += "\n" + printable(line);
  return message;
}

std::string progress_of(const Cluster& cluster, const JobRecord& record) {
  const JobStatus& status = record.status;
  if (status.state == State::kCancelled || status.cancelling) {
    return "The application was cancelled.";
  }
  if (status.master->result) return status.master->result->message;
  if (status.first_failure) {
    const auto last = cluster.manager.store().attempts_from(
        {.job = record.job->id, .serial = status.master->serial}, 1);
    return with_stderr(status.first_failure->message,
                       last && !last->empty() ? last->front() : Attempt{});
  }
  const std::optional<WaitReason> reason =
      cluster.manager.view().why_waiting(record.job->id, wall_time());
  return reason ? "Waiting: " + explain(*reason) : "";
}

// A rejected scheduling request goes back to the master with no room for the cause.
std::string diagnostics_of(const Cluster& cluster, const JobRecord& record,
                           const pb::Notes& notes) {
  std::string progress = progress_of(cluster, record);
  if (!notes.has_rejection()) return progress;
  return compose("{}{}{}", progress, progress.empty() ? "" : "\n", notes.rejection());
}

// Nothing for a job that ended before heddle counted them.
std::optional<Holdings> holdings_of(const ClusterView& view, const JobRecord& record) {
  const JobStatus& status = record.status;
  if (!status.master->held && is_over(status.state) && status.attempts > 0) return std::nullopt;
  Holdings held = status.master->held.value_or(Holdings());
  const Time now = wall_time();
  for (const auto& [node, id] : view.running_attempts(record.job->id)) {
    const RunningAttempt& attempt = *view.find_running(id);
    if (attempt.group >= record.job->spec.groups.size()) continue;  // It is not yet stored.
    held.add(record.job->spec.groups[attempt.group], std::max(now - attempt.started, Duration()));
  }
  return held;
}

void add_tally(google::protobuf::RepeatedPtrField<pb::StringLongMapProto>& tallies,
               const char* resource, std::int64_t seconds) {
  pb::StringLongMapProto& tally = *tallies.Add();
  tally.set_resource(resource);
  tally.set_seconds(seconds);
}

pb::ApplicationResourceUsageReportProto usage_report(const ClusterView& view,
                                                     const JobRecord& record) {
  Resources used;
  Resources wanted;
  for (std::size_t group = 0; group < record.status.groups.size(); ++group) {
    const GroupSpec& each = record.job->spec.groups[group];
    const auto times = [&](std::int64_t count) {
      return Resources{.millicores = count * each.millicores_or_default(),
                       .memory_mib = count * each.memory_mib,
                       .tasks = count};
    };
    used += times(record.status.groups[group].running);
    wanted += times(record.status.waiting_among(record.status.groups[group]));
  }
  pb::ApplicationResourceUsageReportProto usage;
  usage.set_containers(static_cast<std::int32_t>(used.tasks));
  *usage.mutable_used() = to_resource(used.memory_mib, used.millicores);
  *usage.mutable_reserved() = to_resource(0, 0);
  *usage.mutable_needed() = to_resource(wanted.memory_mib, wanted.millicores);
  // Newer clients read the list, and older ones the field.
  usage.set_preempted_vcore_seconds(std::llround(record.status.losses.work_core_s));
  add_tally(*usage.mutable_preempted(), "vcores", usage.preempted_vcore_seconds());
  if (const std::optional<Holdings> held = holdings_of(view, record)) {
    usage.set_memory_seconds(std::llround(held->mib_s));
    usage.set_vcore_seconds(std::llround(held->core_s));
    add_tally(*usage.mutable_held(), "memory-mb", usage.memory_seconds());
    add_tally(*usage.mutable_held(), "vcores", usage.vcore_seconds());
  }
  return usage;
}

// Spark's client-mode master, which has no port, registers and then sends the driver a filter for
// its UI. The driver starts that UI once it sees RUNNING, and dies if the filter comes in the
// middle. By the master's first allocate, which sets the progress, the filter is in place.
bool is_setting_up_its_driver(const Job& job, const pb::Notes& notes) {
  // The application's type would not tell, since users may set it.
  constexpr std::string_view kMainClass = "org.apache.spark.deploy.yarn.ExecutorLauncher";
  return !notes.has_progress() && notes.registration().rpc_port() < 0 &&
         std::ranges::count(submission_of(job).master().command(), kMainClass) > 0;
}

pb::ContainerStateProto state_of(const Attempt& attempt) {
  if (attempt.state != State::kRunning) return pb::C_COMPLETE;
  return attempt.launched ? pb::C_RUNNING : pb::C_NEW;
}

}  // namespace

std::int64_t to_ms(std::optional<Time> time) { return time ? time->time_since_epoch().count() : 0; }

Result<> settle(Manager& manager) {
  manager.flush();
  if (manager.store().is_held()) return {};
  return fail({.code = ErrorCode::kUnavailable, .cause = "this manager may no longer lead"});
}

Result<JobRecord> find_application(const Cluster& cluster, const std::string& id) {
  Store& store = cluster.manager.store();
  if (const std::optional<JobId> job = TRY(store.find_external(id))) {
    return TRY(store.find_job(*job)).value();
  }
  return not_found("there is no application " + quote(id),
                   "`yarn application -list -appStates ALL` lists those that have not expired");
}

Result<std::optional<Attempt>> find_container(const Cluster& cluster, JobId job,
                                              const pb::ContainerIdProto& id) {
  const AttemptId wanted{.job = job, .serial = static_cast<std::uint64_t>(id.number())};
  const std::vector<Attempt> found = TRY(cluster.manager.store().attempts_from(wanted, 1));
  if (found.empty() || found[0].id != wanted || found[0].master_number != id.attempt().number()) {
    return std::nullopt;
  }
  return found[0];
}

Result<std::vector<Attempt>> masters_of(const Cluster& cluster, JobId job) {
  return cluster.manager.store().attempts_of({.group = {.job = job}, .first = 0, .end = 1});
}

pb::Notes notes_of(const JobStatus& status) {
  return parse_message<pb::Notes>(status.master->notes).value_or(pb::Notes());
}

std::pair<pb::YarnApplicationStateProto, pb::FinalApplicationStatusProto> states_of(
    const Cluster& cluster, const JobRecord& record) {
  const pb::Notes notes = notes_of(record.status);
  if (!is_over(record.status.state)) {
    const bool runs =
        notes.has_registration() && !is_setting_up_its_driver(*record.job, notes) &&
        cluster.manager.view().find_running(
            {.job = record.job->id, .serial = record.status.master->serial}) != nullptr;
    return {runs ? pb::RUNNING : pb::ACCEPTED, pb::APP_UNDEFINED};
  }
  if (record.status.state == State::kCancelled) return {pb::KILLED, pb::APP_KILLED};
  if (record.status.master->result) return {pb::FINISHED, notes.finish().final_status()};
  return {pb::FAILED, pb::APP_FAILED};
}

pb::ResourceProto largest_container(const Cluster& cluster) {
  Resources largest;
  NamedResources named;
  for (const NodeLife& node : cluster.manager.view().node_lives()) {
    if (node.is_removed) continue;
    const NodeSpec& spec = node.record.spec;
    largest.memory_mib = std::max(largest.memory_mib, spec.capacity.memory_mib);
    largest.millicores = std::max(largest.millicores, spec.capacity.millicores);
    for (const auto& [name, count] : spec.resources) named[name] = std::max(named[name], count);
  }
  return to_resource(largest.memory_mib, largest.millicores, named);
}

google::protobuf::RepeatedPtrField<pb::ResourceTypeInfoProto> resource_types(
    const Cluster& cluster) {
  google::protobuf::RepeatedPtrField<pb::ResourceTypeInfoProto> types;
  const auto add = [&](const std::string& name, const char* unit) {
    pb::ResourceTypeInfoProto& type = *types.Add();
    type.set_name(name);
    type.set_unit(unit);
  };
  add("memory-mb", "Mi");
  add("vcores", "");
  const pb::ResourceProto largest = largest_container(cluster);
  for (const pb::ResourceInformationProto& named : largest.named()) add(named.name(), "");
  return types;
}

std::int32_t exit_status_of(const Attempt& attempt) {
  if (attempt.state == State::kRunning) return kStillRunning;
  // A NodeManager's own code. MapReduce would run a finished map again if its -105 became -100.
  if (const int code = attempt.outcome.exit_code.value_or(0);
      code < 0 && attempt.reason != EndReason::kPreempted) {
    return code;
  }
  switch (attempt.reason.value()) {
    case EndReason::kOutOfMemory: return kOverMemory;
    case EndReason::kPreempted: return kPreempted;
    case EndReason::kTimeLimit: return attempt.launched ? kKilledByManager : kAborted;
    case EndReason::kCancelled:
    case EndReason::kNodeLost: return kAborted;
    case EndReason::kExited: break;
  }
  return attempt.outcome.shell_status();
}

pb::ApplicationReportProto application_report(const Cluster& cluster, const JobRecord& record) {
  const Job& job = *record.job;
  const JobStatus& status = record.status;
  const pb::ApplicationSubmissionContextProto submission = submission_of(job);
  const pb::Notes notes = notes_of(status);
  const auto [state, final_status] = states_of(cluster, record);
  pb::ApplicationReportProto report;
  *report.mutable_id() = submission.application();
  if (status.master->number > 0) *report.mutable_attempt() = attempt_id(job, status.master->number);
  report.set_user(job.owner.name);
  report.set_queue(job.spec.queue);
  report.set_name(job.spec.name);
  report.set_type(submission.type());
  *report.mutable_tags() = submission.tags();
  report.mutable_priority()->set_value(static_cast<std::int32_t>(status.priority));
  if (!submission.label().empty()) report.set_label(submission.label());
  if (!job.spec.groups[0].labels.empty()) {
    report.set_master_label(join(job.spec.groups[0].labels, "&&"));
  }
  report.set_state(state);
  report.set_final_status(final_status);
  report.set_diagnostics(diagnostics_of(cluster, record, notes));
  report.set_progress(is_over(status.state) ? 1 : notes.progress());
  report.set_host(notes.has_registration() ? notes.registration().host() : "N/A");
  report.set_rpc_port(notes.has_registration() ? notes.registration().rpc_port() : -1);
  report.set_tracking_url(proxy_url(cluster, job));
  report.set_original_tracking_url(notes.registration().tracking_url());
  report.set_submitted_ms(to_ms(job.submitted));
  report.set_started_ms(to_ms(job.submitted));
  report.set_launched_ms(to_ms(status.started));
  report.set_finished_ms(to_ms(status.ended));
  *report.mutable_usage() = usage_report(cluster.manager.view(), record);
  return report;
}

pb::ApplicationAttemptReportProto attempt_report(const Cluster& cluster, const JobRecord& record,
                                                 const Attempt& master) {
  const Job& job = *record.job;
  const bool is_latest = master.number == record.status.master->number;
  const pb::Notes notes = is_latest ? notes_of(record.status) : pb::Notes();
  pb::ApplicationAttemptReportProto report;
  *report.mutable_id() = attempt_id(job, master.number);
  *report.mutable_master() = container_id(job, master.number, master.id.serial);
  if (master.state == State::kRunning) {
    report.set_state(notes.has_registration() ? pb::APP_ATTEMPT_RUNNING : pb::APP_ATTEMPT_LAUNCHED);
  } else if (notes.has_finish()) {
    report.set_state(pb::APP_ATTEMPT_FINISHED);
  } else {
    const bool blameless =
        master.state == State::kCancelled || master.reason == EndReason::kPreempted;
    report.set_state(blameless ? pb::APP_ATTEMPT_KILLED : pb::APP_ATTEMPT_FAILED);
  }
  report.set_host(notes.has_registration() ? notes.registration().host() : "N/A");
  report.set_rpc_port(notes.has_registration() ? notes.registration().rpc_port() : -1);
  report.set_tracking_url(proxy_url(cluster, job));
  report.set_original_tracking_url(notes.registration().tracking_url());
  report.set_diagnostics(master.message.str());
  report.set_started_ms(to_ms(master.started));
  report.set_finished_ms(to_ms(master.outcome.ended));
  return report;
}

void write_condition(const Attempt& attempt, pb::ContainerStatusProto& status) {
  status.set_state(state_of(attempt));
  status.set_exit_status(exit_status_of(attempt));
  std::string& diagnostics = *status.mutable_diagnostics();
  diagnostics.assign(attempt.message.empty() ? "" : "The container ").append(attempt.message.str());
  if (status.exit_status() > 0) diagnostics = with_stderr(diagnostics, attempt);
}

pb::ContainerStatusProto container_status(const Job& job, const Attempt& attempt) {
  pb::ContainerStatusProto status;
  *status.mutable_id() = container_id(job, attempt.master_number, attempt.id.serial);
  *status.mutable_size() = size_of(job.spec.groups.at(attempt.group));
  write_condition(attempt, status);
  return status;
}

pb::ContainerReportProto container_report(const Cluster& cluster, const Job& job,
                                          const Attempt& attempt) {
  const pb::ContainerStatusProto status = container_status(job, attempt);
  pb::ContainerReportProto report;
  *report.mutable_id() = status.id();
  *report.mutable_size() = status.size();
  *report.mutable_node() = node_id(cluster.site, cluster.manager.view(), attempt.node);
  *report.mutable_priority() = ask_of(job.spec.groups.at(attempt.group)).priority();
  report.set_state(status.state());
  report.set_exit_status(status.exit_status());
  report.set_diagnostics(status.diagnostics());
  report.set_created_ms(to_ms(attempt.started));
  report.set_finished_ms(to_ms(attempt.outcome.ended));
  if (const NodeSpec* const node = find_node_manager(cluster.manager.view(), attempt.node)) {
    report.set_node_http_address("http://" + web_address(cluster.site, *node));
    report.set_log_url(log_url_on(*node, job, attempt));
    return report;
  }
  const std::string& remote = cluster.site.https_url;
  report.set_node_http_address(remote.empty() ? "http://" + cluster.site.http_address() : remote);
  report.set_log_url(compose("{}/api/v1/jobs/{}/logs?group={}&index={}", report.node_http_address(),
                             raw(job.id), attempt.group, attempt.index));
  return report;
}

}  // namespace heddle::yarn
