#include "yarn/rm/clients/client_protocol.h"

#include <algorithm>
#include <map>

#include "yarn/ipc/tokens.h"
#include "yarn/records/parse_message.h"
#include "yarn/rm/clients/cluster_calls.h"
#include "yarn/rm/clients/delegation_calls.h"
#include "yarn/rm/clients/submit_call.h"
#include "yarn/translate/nodes.h"
#include "yarn/translate/requests.h"

namespace heddle::yarn {
namespace {

Result<JobRecord> application_asked_about(const ClientCall& call) {
  return call.application(TRY(parse_message<pb::AboutApplication>(call.request)).id());
}

Result<> new_application(const ClientCall& call) {
  pb::GetNewApplicationResponseProto answer;
  *answer.mutable_id() = call.ids.issue(call.caller, wall_time());
  *answer.mutable_largest() = largest_container(call.cluster);
  return call.answer(answer);
}

Result<> get_application_report(const ClientCall& call) {
  pb::ApplicationReports answer;
  const JobRecord record = TRY(application_asked_about(call));
  *answer.add_reports() = application_report(call.cluster, record);
  add_tokens(call.cluster.site, call.caller, record, *answer.mutable_reports(0));
  return call.answer(answer);
}

Result<> get_applications(const ClientCall& call) {
  const auto filter = TRY(parse_message<pb::GetApplicationsRequestProto>(call.request));
  const auto list = std::make_shared<ReportList>(call.cluster, call.caller, filter);
  const auto step = [list, reply = call.reply]() -> Result<bool> {
    if (!TRY(list->step())) return false;
    reply(list->take().SerializeAsString());
    return true;
  };
  return call.reads.start(
      std::to_string(call.caller.uid),
      {.wanted = list, .step = step, .on_error = [reply = call.reply](const Error& error) {
         reply(to_thrown(error));
       }});
}

// The client repeats the call until it is told that the application has gone.
Result<> kill_application(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::KillApplicationRequestProto>(call.request));
  const JobRecord record = TRY(call.application_to_change(request.id()));
  pb::Completed answer;
  // One that has unregistered is left to clean up after itself.
  answer.set_completed(is_over(record.status.state) || record.status.master->result);
  return call.change(
      [&](Control& /*control*/, Time /*now*/) -> Result<> {
        if (!answer.completed() && !record.status.cancelling && !record.status.first_failure) {
          call.cluster.manager.cancel_audited(call.caller, record.job->id, Urgency::kWithGrace,
                                              request.diagnostics());
        }
        return {};
      },
      answer);
}

Result<> fail_attempt(const ClientCall& call) {
  const pb::ApplicationAttemptIdProto id = TRY(parse_message<pb::AboutAttempt>(call.request)).id();
  const JobRecord record = TRY(call.application_to_change(id.application()));
  if (id.number() > record.status.master->number) {
    return call.raise("ApplicationAttemptNotFoundException", to_text(id));
  }
  return call.change(
      [&](Control& control, Time /*now*/) -> Result<> {
        const JobId job = record.job->id;
        if (control.view().live_master(job) != id.number()) return {};
        control.masters().fail_attempt(job);
        call.cluster.manager.audit(call.caller, {.action = "job.fail_attempt",
                                                 .target = to_string(job),
                                                 .after = {{"attempt", to_text(id)}}});
        return {};
      },
      pb::Nothing());
}

Result<> update_lifetime(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::UpdateApplicationTimeoutsRequestProto>(call.request));
  const JobId job = TRY(call.application_to_change(request.id())).job->id;
  const Time when = TRY(parse_time(request.expiries().empty() ? "" : request.expiries(0).time()));
  pb::UpdateApplicationTimeoutsResponseProto answer;
  *answer.mutable_expiries() = request.expiries();
  return call.change(
      [&](Control& control, Time /*now*/) {
        return call.cluster.manager.audit_settings(
            call.caller, job, [&] { return control.admission().set_expiry(job, when); });
      },
      answer);
}

const char* name_of_signal(pb::SignalContainerCommandProto signal) {
  if (signal == pb::OUTPUT_THREAD_DUMP) return "thread_dump";
  return signal == pb::GRACEFUL_SHUTDOWN ? "graceful_shutdown" : "forceful_shutdown";
}

Result<> signal_container(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::SignalContainerRequestProto>(call.request));
  const JobId job = TRY(call.application_to_change(request.id().attempt().application())).job->id;
  const std::optional<Attempt> attempt = TRY(find_container(call.cluster, job, request.id()));
  if (!attempt || attempt->state != State::kRunning) {
    return call.raise("ContainerNotFoundException", "running " + to_text(request.id()));
  }
  call.cluster.manager.audit(call.caller,
                             {.action = "job.signal",
                              .target = to_string(job),
                              .after = {{"container", to_text(request.id())},
                                        {"signal", name_of_signal(request.signal())}}});
  if (request.signal() == pb::OUTPUT_THREAD_DUMP) {
    call.cluster.manager.flush();
    call.cluster.manager.links().dump_threads(*attempt);
    return call.answer(pb::Nothing());
  }
  return call.change(
      [&](Control& control, Time /*now*/) -> Result<> {
        if (attempt->group == 0) control.masters().fail_attempt(job);
        control.masters().release(attempt->id);
        return {};
      },
      pb::Nothing());
}

Result<> get_attempts(const ClientCall& call) {
  return call.answer(TRY(attempt_reports(call.cluster, TRY(application_asked_about(call)))));
}

Result<> get_attempt_report(const ClientCall& call) {
  const pb::ApplicationAttemptIdProto id = TRY(parse_message<pb::AboutAttempt>(call.request)).id();
  const JobRecord record = TRY(call.application(id.application()));
  const pb::AttemptReports all = TRY(attempt_reports(call.cluster, record));
  pb::AttemptReports answer;
  for (const pb::ApplicationAttemptReportProto& report : all.reports()) {
    if (report.id().number() == id.number()) *answer.add_reports() = report;
  }
  return answer.reports().empty() ? call.raise("ApplicationAttemptNotFoundException", to_text(id))
                                  : call.answer(answer);
}

// As in YARN, only those that hold room.
Result<> get_containers(const ClientCall& call) {
  const pb::ApplicationAttemptIdProto id = TRY(parse_message<pb::AboutAttempt>(call.request)).id();
  const JobRecord record = TRY(call.application(id.application()));
  const ClusterView& view = call.cluster.manager.view();
  pb::ContainerReports answer;
  for (const auto& [node, running] : view.running_attempts(record.job->id)) {
    const Attempt attempt = view.attempt_of(*view.find_running(running));
    if (attempt.master_number == id.number()) {
      *answer.add_reports() = container_report(call.cluster, *record.job, attempt);
    }
  }
  return call.answer(answer);
}

Result<> get_container_report(const ClientCall& call) {
  const pb::ContainerIdProto id = TRY(parse_message<pb::AboutContainer>(call.request)).id();
  const JobRecord record = TRY(call.application(id.attempt().application()));
  const std::optional<Attempt> attempt = TRY(find_container(call.cluster, record.job->id, id));
  if (!attempt) return call.raise("ContainerNotFoundException", to_text(id));
  pb::ContainerReports answer;
  *answer.add_reports() = container_report(call.cluster, *record.job, *attempt);
  return call.answer(answer);
}

Result<> get_nodes(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::GetClusterNodesRequestProto>(call.request));
  pb::GetClusterNodesResponseProto answer;
  const ClusterView& view = call.cluster.manager.view();
  for (const NodeView& node : known_nodes(view)) {
    if (pb::NodeReportProto report = node_report(call.cluster.site, view, node, wall_time());
        allows(request.states(), report.state())) {
      *answer.add_reports() = std::move(report);
    }
  }
  return call.answer(answer);
}

Result<> get_metrics(const ClientCall& call) {
  pb::GetClusterMetricsResponseProto answer;
  *answer.mutable_metrics() = count_nodes(call.cluster.manager.view());
  return call.answer(answer);
}

Result<> get_resource_types(const ClientCall& call) {
  pb::GetAllResourceTypeInfoResponseProto answer;
  *answer.mutable_types() = resource_types(call.cluster);
  return call.answer(answer);
}

// Clients take this exception to mean that there are none.
Result<> get_resource_profiles(const ClientCall& call) {
  call.reply(yarn_exception("YARNFeatureNotEnabledException",
                            "heddle has no resource profiles; ask for memory and vcores"));
  return {};
}

}  // namespace

Result<> ClientProtocol::handle(const User& caller, const RpcCall& call, const RpcReply& reply) {
  static const std::map<std::string, Result<> (*)(const ClientCall&)> kMethods{
      {"getNewApplication", new_application},
      {"updateApplicationTimeouts", update_lifetime},
      {"signalToContainer", signal_container},
      {"submitApplication", submit_application},
      {"getApplicationReport", get_application_report},
      {"getApplications", get_applications},
      {"forceKillApplication", kill_application},
      {"failApplicationAttempt", fail_attempt},
      {"updateApplicationPriority", update_priority},
      {"moveApplicationAcrossQueues", move_application},
      {"getApplicationAttempts", get_attempts},
      {"getApplicationAttemptReport", get_attempt_report},
      {"getContainers", get_containers},
      {"getContainerReport", get_container_report},
      {"getClusterNodes", get_nodes},
      {"getClusterNodeLabels", get_labels},
      {"getNodeToLabels", get_labels_by_node},
      {"getLabelsToNodes", get_nodes_by_label},
      {"getClusterMetrics", get_metrics},
      {"getQueueInfo", get_queue},
      {"getQueueUserAcls", get_queue_rights},
      {"getDelegationToken", get_delegation_token},
      {"renewDelegationToken", renew_delegation_token},
      {"cancelDelegationToken", cancel_delegation_token},
      {"getResourceProfile", get_resource_profiles},
      {"getResourceProfiles", get_resource_profiles},
      {"getResourceTypeInfo", get_resource_types}};
  TRY(check_served(cluster_.manager.view().cluster(), caller));
  const auto method = kMethods.find(call.method);
  if (method == kMethods.end()) return reply_no_such_method(call, reply);
  return method->second({.cluster = cluster_,
                         .ids = ids_,
                         .reads = reads_,
                         .caller = caller,
                         .request = call.request,
                         .reply = reply,
                         .login = call.login,
                         .delegation = delegation_});
}

}  // namespace heddle::yarn
