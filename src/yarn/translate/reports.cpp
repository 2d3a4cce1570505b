#include "yarn/translate/reports.h"

#include <algorithm>
#include <cmath>

#include "base/url_escape.h"
#include "core/lifecycle/rules/admission_rules.h"
#include "manager/node_managers.h"
#include "yarn/ipc/tokens.h"
#include "yarn/records/ids.h"
#include "yarn/translate/nodes.h"

namespace heddle::yarn {
namespace {

// Unlike the proxy, a history server can be reached from every machine. So reports name it itself.
template <class Report>
void set_tracking_urls(const Site& site, const Job& job, const pb::Notes& notes, Report& report) {
  const std::string final_url = final_url_in(notes);
  report.set_original_tracking_url(final_url.empty() ? notes.registration().tracking_url()
                                                     : final_url);
  report.set_tracking_url(final_url.empty() ? compose("{}{}{}/", site.pages_url(), kProxyPrefix,
                                                      job.spec.master->external_id)
                                            : final_url);
}

// Nothing for a job that ended before heddle counted them.
std::optional<Holdings> holdings_of(const ClusterView& view, const JobRecord& record) {
  const JobStatus& status = record.status;
  if (!status.master->held && is_over(status.state) && status.attempts > 0) return std::nullopt;
  Holdings held = status.master->held.value_or(Holdings());
  const Time now = wall_time();
  for (const auto& [node, id] : view.running_attempts(record.job->id)) {
    const RunningAttempt& attempt = *view.find_running(id);
    if (attempt.sized_as() >= record.job->spec.groups.size()) continue;  // It is not yet stored.
    held.add(record.job->spec.groups[attempt.sized_as()],
             std::max(now - attempt.sized_since(), Duration()));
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
  const std::vector<std::int64_t> running = running_by_size(view, record);
  for (std::size_t group = 0; group < record.status.groups.size(); ++group) {
    const GroupSpec& each = record.job->spec.groups[group];
    const auto times = [&](std::int64_t count) {
      return Resources{.millicores = count * each.millicores_or_default(),
                       .memory_mib = count * each.memory_mib,
                       .tasks = count};
    };
    used += times(running[group]);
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

// What does not depend on the master's container.
pb::ApplicationAttemptReportProto start_of_attempt_report(const Cluster& cluster,
                                                          const JobRecord& record,
                                                          std::int64_t number) {
  const pb::Notes notes = notes_of_attempt(record.status, number);
  pb::ApplicationAttemptReportProto report;
  *report.mutable_id() = attempt_id(*record.job, number);
  report.set_host(notes.has_registration() ? notes.registration().host() : "N/A");
  report.set_rpc_port(notes.has_registration() ? notes.registration().rpc_port() : -1);
  set_tracking_urls(cluster.site, *record.job, notes, report);
  return report;
}

// Clients refuse to submit what is larger, so an application could not wait for the first node.
Resources largest_without_nodes(const ClusterSpec& cluster) {
  constexpr double kRoomyMib = 1024 * 1024;
  constexpr double kRoomyCores = 1024;
  const QueueSpec& root = cluster.at(kRootQueue);
  return {.millicores = std::llround(1000 * within_max_task(root, kCores, kRoomyCores)),
          .memory_mib = std::llround(within_max_task(root, kMemory, kRoomyMib))};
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

std::vector<std::int64_t> running_by_size(const ClusterView& view, const JobRecord& record) {
  std::vector<std::int64_t> running;
  for (const GroupStatus& group : record.status.groups) running.push_back(group.running);
  // A resize starts the sum of what the job has held.
  if (!record.status.master || !record.status.master->held) return running;
  for (const auto& [node, id] : view.running_attempts(record.job->id)) {
    const RunningAttempt& attempt = *view.find_running(id);
    if (attempt.resized() == nullptr || attempt.sized_as() >= running.size()) continue;
    --running[attempt.group];
    ++running[attempt.sized_as()];
  }
  return running;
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
  if (largest.memory_mib == 0) largest = largest_without_nodes(cluster.manager.view().cluster());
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

std::string final_url_in(const pb::Notes& notes) {
  // Spark leaves the scheme out, and Hadoop's own word for none is N/A.
  const std::string& given = notes.finish().tracking_url();
  const std::string url = given.find("://") == std::string::npos ? "http://" + given : given;
  const auto is_visible = [](char letter) { return letter != ' ' && kIsPrintableAscii(letter); };
  const bool is_web = url.starts_with("http://") || url.starts_with("https://");
  return !given.empty() && given != "N/A" && is_web && std::ranges::all_of(url, is_visible) ? url
                                                                                            : "";
}

pb::ApplicationReportProto application_report(const Cluster& cluster, const JobRecord& record) {
  const Job& job = *record.job;
  const JobStatus& status = record.status;
  const pb::ApplicationSubmissionContextProto submission = submission_of(job);
  const pb::Notes notes = notes_of_attempt(status, current_attempt(status));
  const AppState now = app_state(cluster.manager.view(), record);
  pb::ApplicationReportProto report;
  *report.mutable_id() = submission.application();
  *report.mutable_attempt() = attempt_id(job, current_attempt(status));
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
  report.set_state(now.state);
  report.set_unmanaged(job.spec.master->is_unmanaged);
  report.set_final_status(now.final_status);
  report.set_diagnostics(application_diagnostics(cluster.manager, record));
  report.set_progress(now.is_final() ? 1 : notes.progress());
  report.set_host(notes.has_registration() ? notes.registration().host() : "N/A");
  report.set_rpc_port(notes.has_registration() ? notes.registration().rpc_port() : -1);
  set_tracking_urls(cluster.site, job, notes, report);
  // The proxy reaches only those masters that run on a node.
  if (report.unmanaged() && !now.is_final() && !report.original_tracking_url().empty()) {
    report.set_tracking_url(report.original_tracking_url());
  }
  report.set_submitted_ms(to_ms(job.submitted));
  report.set_started_ms(to_ms(job.submitted));
  report.set_launched_ms(to_ms(status.started));
  report.set_finished_ms(now.is_final() ? to_ms(status.ended.value_or(wall_time())) : 0);
  *report.mutable_usage() = usage_report(cluster.manager.view(), record);
  return report;
}

void add_tokens(const Site& site, const User& reader, const JobRecord& record,
                pb::ApplicationReportProto& report) {
  if (reader.uid == record.job->owner.uid && record.job->spec.master->is_unmanaged &&
      attempt_state(record) == pb::APP_ATTEMPT_LAUNCHED) {
    *report.mutable_master_token() = master_token(site, report.attempt());
  }
  if (site.kerberos && report.state() == pb::RUNNING) {
    *report.mutable_client_token() = client_token(site, report.attempt(), reader.name);
  }
}

pb::ApplicationAttemptReportProto attempt_report(const Cluster& cluster, const JobRecord& record,
                                                 const Attempt& master) {
  const Job& job = *record.job;
  pb::ApplicationAttemptReportProto report =
      start_of_attempt_report(cluster, record, master.number);
  *report.mutable_master() = container_id(job, master.number, master.id.serial);
  report.set_state(attempt_state(record.status, master));
  report.set_diagnostics(container_diagnostics(job, master));
  report.set_started_ms(to_ms(master.started));
  report.set_finished_ms(to_ms(master.outcome.ended));
  return report;
}

Result<pb::AttemptReports> attempt_reports(const Cluster& cluster, const JobRecord& record) {
  pb::AttemptReports all;
  Time last_end = record.job->submitted;
  std::int64_t last_number = 0;
  for (const Attempt& master : TRY(masters_of(cluster, record.job->id))) {
    *all.add_reports() = attempt_report(cluster, record, master);
    last_end = master.outcome.ended.value_or(last_end);
    last_number = master.number;
  }
  if (const std::int64_t current = current_attempt(record.status); current > last_number) {
    pb::ApplicationAttemptReportProto& report = *all.add_reports();
    report = start_of_attempt_report(cluster, record, current);
    report.set_state(attempt_state(record));
    report.set_diagnostics(application_diagnostics(cluster.manager, record));
    report.set_started_ms(to_ms(last_end));
    report.set_finished_ms(to_ms(record.status.ended));
  }
  return all;
}

void write_condition(const Job& job, const Attempt& attempt, pb::ContainerStatusProto& status) {
  status.set_state(state_of(attempt));
  status.set_exit_status(exit_status_of(attempt));
  status.set_diagnostics(container_diagnostics(job, attempt));
}

pb::ContainerStatusProto container_status(const Job& job, const Attempt& attempt) {
  pb::ContainerStatusProto status;
  *status.mutable_id() = container_id(job, attempt.master_number, attempt.id.serial);
  *status.mutable_size() = size_of(job.spec.groups.at(attempt.sized_as()));
  write_condition(job, attempt, status);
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
  // `yarn logs` calls the first of these, and people open the second.
  const Site& site = cluster.site;
  const std::string address = site.managers.empty() ? site.rpc_address() : site.managers.front();
  report.set_node_http_address("http://" +
                               (site.kerberos ? with_named_loopback(address) : address));
  report.set_log_url(compose("{}/node/containerlogs/{}/{}", site.pages_url(), to_text(report.id()),
                             escape_for_url(job.owner.name)));
  return report;
}

}  // namespace heddle::yarn
