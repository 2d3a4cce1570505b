#include "yarn/rm/masters/master_protocol.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "yarn/ipc/tokens.h"
#include "yarn/records/credentials.h"
#include "yarn/records/parse_message.h"
#include "yarn/rm/clients/cluster_calls.h"
#include "yarn/rm/masters/asks.h"
#include "yarn/translate/requests.h"

namespace heddle::yarn {
namespace {

constexpr std::int32_t kCouldNotPlace = 1;
constexpr std::size_t kLongestAddress = 1024;
constexpr std::size_t kLongestDiagnostics = std::size_t{64} * 1024;

// A master can wait out a full disk, where a failure would cost it its work.
Thrown try_again(Error error) {
  if (error.code == ErrorCode::kNoSpace) error.code = ErrorCode::kUnavailable;
  return to_thrown(error);
}

// None unless the master prefers some, since they are many to copy.
std::vector<NodeSpec> nodes_to_prefer(const ClusterView& view,
                                      const pb::AllocateRequestProto& request,
                                      const pb::Notes& notes) {
  std::vector<NodeSpec> specs;
  const auto is_total = [](const pb::ResourceRequestProto& ask) {
    return ask.place() == kAnywhere;
  };
  if (notes.places().empty() && std::ranges::all_of(request.asks(), is_total)) return specs;
  for (NodeView& node : view.nodes()) specs.push_back(std::move(node.spec));
  return specs;
}

std::vector<GroupSpec> running_groups(const JobRecord& record) {
  std::vector<GroupSpec> groups;
  for (std::size_t group = 1; group < record.status.groups.size(); ++group) {
    if (record.status.groups[group].running > 0 && !record.job->spec.groups[group].is_gain()) {
      groups.push_back(record.job->spec.groups[group]);
    }
  }
  return groups;
}

std::vector<std::string> apply_blacklist(const ClusterView& view, const JobStatus& status,
                                         const pb::ResourceBlacklistRequestProto& change) {
  if (change.additions().empty() && change.removals().empty()) return status.master->avoided_nodes;
  std::set<std::string> avoided(status.master->avoided_nodes.begin(),
                                status.master->avoided_nodes.end());
  for (const NodeView& node : view.nodes()) {
    const auto names_the_node = [&, rack = rack_of(node.spec)](const std::string& place) {
      return is_host_of(place, node.spec) || place == rack;
    };
    if (std::ranges::any_of(change.additions(), names_the_node)) avoided.insert(node.spec.name);
    if (std::ranges::any_of(change.removals(), names_the_node)) avoided.erase(node.spec.name);
  }
  return {avoided.begin(), avoided.end()};
}

Resources headroom_of(const ClusterView& view, const JobRecord& record, const WorkerTerms& terms) {
  if (!view.is_unfinished(record.job->id)) return {};
  if (!terms.needs_node_managers && terms.services.empty()) return view.headroom(record.job->id);
  return headroom_on(view, record, [&](const NodeSpec& node) {
    return terms.needs_node_managers ? node.kind == NodeKind::kNodeManager
                                     : node.offers(terms.services);
  });
}

void release_all(Control& control, const Job& job, const pb::AllocateRequestProto& request) {
  for (const pb::ContainerIdProto& id : request.releases()) {
    const RunningAttempt* const held = control.view().find_running(
        {.job = job.id, .serial = static_cast<std::uint64_t>(id.number())});
    if (held != nullptr && to_text(id.attempt()) == to_text(attempt_id(job, held->master_number))) {
      control.masters().release(held->id);
    }
  }
}

}  // namespace

MasterSessions::MasterSessions(const Cluster& cluster, const TrackerProtocol& tracker)
    : cluster_(cluster),
      tracker_(tracker),
      on_writes_(cluster.manager.store().watch_commits(
          std::bind_front(&MasterSessions::note_ends, this))) {}

std::optional<JobRecord> MasterSessions::find_job_of(
    const pb::ApplicationAttemptIdProto& attempt) const {
  const auto job = jobs_.find(key_of(attempt.application()));
  if (job == jobs_.end()) return std::nullopt;
  const ClusterView& view = cluster_.manager.view();
  if (view.live_master(job->second) != attempt.number()) return std::nullopt;
  return view.unfinished_job(job->second);
}

void MasterSessions::note_ends(const Batch& writes) {
  for (const Attempt& attempt : writes.attempts) {
    if (attempt.state == State::kRunning || attempt.group == 0) continue;
    const auto session = sessions_.find(attempt.id.job);
    if (session != sessions_.end()) session->second->containers.note_end(attempt);
  }
  for (const auto& [job, status] : writes.statuses) {
    const auto session = is_over(status.state) ? sessions_.find(job) : sessions_.end();
    if (session == sessions_.end()) continue;
    jobs_.erase(session->second->application);
    sessions_.erase(session);
  }
}

Result<> MasterSessions::handle(const JobRecord& record, const RpcCall& call,
                                const RpcReply& reply) {
  if (call.method == "allocate") {
    return allocate(record, TRY(parse_message<pb::AllocateRequestProto>(call.request)), reply);
  }
  if (call.method == "registerApplicationMaster") {
    return register_master(
        record, TRY(parse_message<pb::RegisterApplicationMasterRequestProto>(call.request)), reply);
  }
  if (call.method == "finishApplicationMaster") {
    return finish(record, TRY(parse_message<pb::FinishApplicationMasterRequestProto>(call.request)),
                  reply);
  }
  return reply_no_such_method(call, reply);
}

Result<> MasterSessions::register_master(const JobRecord& record,
                                         const pb::RegisterApplicationMasterRequestProto& request,
                                         const RpcReply& reply) {
  const JobId job = record.job->id;
  const std::int64_t master_number = record.status.master->number;
  if (const auto old = sessions_.find(job); old != sessions_.end() &&
                                            old->second->master_number == master_number &&
                                            !old->second->last_answer.empty()) {
    reply(yarn_exception(
        "InvalidApplicationMasterRequestException",
        "Application Master is already registered : " + record.job->spec.master->external_id));
    return {};
  }

  const auto session = std::make_shared<Session>(
      key_in(record.job->spec.master->external_id), master_number,
      ContainerUpdates(cluster_, tracker_, record.status), notes_of(record.status));
  session->terms = TRY(worker_terms(submission_of(*record.job), cluster_.site.config));
  session->requests =
      TRY(SchedulingRequests::open(request, session->terms, running_groups(record)));
  pb::RegisterApplicationMasterRequestProto& registration = *session->notes.mutable_registration();
  registration.set_host(request.host().substr(0, kLongestAddress));
  registration.set_rpc_port(request.rpc_port());
  registration.set_tracking_url(request.tracking_url().substr(0, kLongestAddress));
  session->notes.clear_places();
  pb::RegisterApplicationMasterResponseProto answer;
  *answer.mutable_largest() = largest_in_queue(cluster_, record.job->spec.queue);
  *answer.mutable_types() = resource_types(cluster_);
  *answer.mutable_acls() = submission_of(*record.job).master().acls();
  answer.set_queue(record.job->spec.queue);
  if (cluster_.site.kerberos) {
    answer.set_client_key(client_key(cluster_.site, attempt_id(*record.job, master_number)));
  }
  answer.add_scheduled_by(0);
  answer.add_scheduled_by(1);
  session->containers.add_kept(record, answer);
  session->containers.write_to(session->notes);
  jobs_.erase(session->application);
  cluster_.manager.change(
      [&](Control& control, Time now) -> Result<> {
        // A grant may have been lost with the last session. Taking it back is safe either way.
        control.masters().start_over(job);
        control.masters().keep_notes(job, session->notes.SerializeAsString());
        control.masters().hear_from(now, job);
        return {};
      },
      [this, job, session, answer, reply](const Result<>& stored) {
        if (stored && cluster_.manager.view().is_unfinished(job)) {
          sessions_[job] = session;
          jobs_[session->application] = job;
        }
        reply(stored ? RpcResult(answer.SerializeAsString()) : try_again(stored.error()));
      });
  return {};
}

Result<> MasterSessions::allocate(const JobRecord& record, const pb::AllocateRequestProto& request,
                                  const RpcReply& reply) {
  const JobId job = record.job->id;
  const auto found = sessions_.find(job);
  if (found == sessions_.end() || found->second->master_number != record.status.master->number) {
    reply(yarn_exception("ApplicationMasterNotRegisteredException",
                         "the master must register, or register again"));
    return {};
  }
  const std::shared_ptr<Session> session = found->second;
  const std::int32_t expected = session->last_response_id;
  if (!session->last_answer.empty() && next_response_id(request.response_id()) == expected) {
    reply(session->last_answer);  // It was lost on its way.
    return {};
  }
  if (request.response_id() != expected) {
    reply(yarn_exception(
        "InvalidApplicationMasterRequestException",
        compose("the response id is {}, but {} was expected", request.response_id(), expected)));
    return {};
  }
  // Most calls ask for nothing, and are spared two walks over all the nodes.
  const Result<std::vector<GroupSpec>> asks =
      request.asks().empty()
          ? take_asks(request, session->terms, {}, {}, session->notes)
          : take_asks(request, session->terms, largest_container(cluster_),
                      nodes_to_prefer(cluster_.manager.view(), request, session->notes),
                      session->notes);
  if (!asks) {
    reply(yarn_exception("InvalidResourceRequestException", describe(asks.error())));
    return {};
  }
  if (!request.tracking_url().empty()) {
    session->notes.mutable_registration()->set_tracking_url(
        request.tracking_url().substr(0, kLongestAddress));
  }
  // In whole percent, so that a heartbeat seldom costs a write.
  session->notes.set_progress(
      request.progress() > 0 ? std::floor(std::min(request.progress(), 1.0F) * 100) / 100 : 0);

  const auto draft = std::make_shared<Draft>(session->requests);
  // A repeat of the call is then not found, and so waits until this one is answered.
  jobs_.erase(session->application);
  cluster_.manager.change(
      [&](Control& control, Time now) -> Result<> {
        control.masters().hear_from(now, job);
        TRY(pass_on_asks(control, record, request, *asks, *session, *draft));
        if (!draft->rejections.empty()) {
          const auto& [last, why] = draft->rejections.back();
          session->notes.set_rejection(
              compose("Scheduling request {} was rejected: {}", last.id(), describe(why)));
        }
        control.masters().avoid_nodes(
            job, apply_blacklist(control.view(), record.status, request.blacklist()));
        release_all(control, *record.job, request);
        if (!record.status.master->result) {
          pass_on_resizes(control, now, *record.job, request, *session, *draft);
          control.masters().keep_notes(job, session->notes.SerializeAsString());
        }
        return {};
      },
      [this, job, session, draft, expected, reply](Result<> done) {
        if (sessions_.contains(job)) jobs_[session->application] = job;
        // A repeat of the request may have overtaken this one.
        if (done && session->last_response_id == expected) {
          done = gather_updates(job, *session, *draft);
        }
        reply(done ? RpcResult(session->last_answer) : try_again(done.error()));
      },
      CommitMode::kWithOthers);
  return {};
}

Result<> MasterSessions::pass_on_asks(Control& control, const JobRecord& record,
                                      const pb::AllocateRequestProto& request,
                                      const std::vector<GroupSpec>& asks, const Session& session,
                                      Draft& draft) const {
  const Job& job = *record.job;
  // Of two asks for one group, the later stands.
  std::vector<GroupSpec> all;
  for (const auto& [group, lost] : session.containers.unheard_losses()) {
    // Scheduling requests stay open until they are granted, and their groups have no id.
    if (!ask_of(job.spec.groups.at(group)).has_request_id()) continue;
    all.push_back(job.spec.groups.at(group));
    all.back().count = record.status.groups.at(group).left() + lost;
  }
  std::ranges::move(replaced_by(asks, job), std::back_inserter(all));
  all.insert(all.end(), asks.begin(), asks.end());
  TRY(control.masters().ask(job.id, all));
  if (request.scheduling_requests().empty() && draft.requests.empty()) return {};

  std::map<std::string, std::int64_t> unheard;
  for (std::uint64_t serial = session.containers.next_serial(); serial <= record.status.attempts;
       ++serial) {
    const RunningAttempt* const granted =
        control.view().find_running({.job = job.id, .serial = serial});
    if (granted != nullptr) ++unheard[job.spec.groups.at(granted->group).ask];
  }
  std::map<std::string, std::int64_t> waiting;
  for (std::size_t group = 1; group < job.spec.groups.size(); ++group) {
    waiting[job.spec.groups[group].ask] = record.status.groups.at(group).left();
  }
  draft.rejections =
      draft.requests.take(request, largest_container(cluster_), [&](GroupSpec group) -> Result<> {
        group.count = std::max<std::int64_t>(group.count - unheard[group.ask], 0);
        if (waiting[group.ask] == group.count) return {};  // So that a heartbeat costs no write.
        TRY(control.masters().ask(job.id, {group}));
        waiting[group.ask] = group.count;
        return {};
      });
  return {};
}

void MasterSessions::pass_on_resizes(Control& control, Time now, const Job& job,
                                     const pb::AllocateRequestProto& request, Session& session,
                                     Draft& draft) const {
  if (!request.container_updates().empty()) {
    draft.refused_updates =
        take_resize_requests(control, job, request, largest_container(cluster_));
  }
  if (!draft.refused_updates.empty()) {
    const RefusedUpdate& last = draft.refused_updates.back();
    session.notes.set_rejection(compose("The update of {} was rejected: {}",
                                        to_text(last.error.request().id()), describe(last.why)));
  }
  control.resizes().carry_out(now, job.id);
}

// Makes the next answer, straight after a commit.
Result<> MasterSessions::gather_updates(JobId job, Session& session, Draft& draft) {
  const ClusterView& view = cluster_.manager.view();
  std::optional<JobRecord> record = view.unfinished_job(job);
  if (!record) record = TRY(cluster_.manager.store().find_job(job)).value();
  TRY(session.containers.read_ends(*record));

  session.requests = std::move(draft.requests);
  // Assigning would keep the memory of the largest answer so far.
  session.containers.tell(*record, session.requests).swap(session.last_answer);
  session.containers.write_to(session.notes);
  pb::AllocateResponseProto answer;
  for (const SchedulingRequests::Rejection& rejection : draft.rejections) {
    pb::RejectedSchedulingRequestProto& rejected = *answer.add_rejected();
    rejected.set_reason(kCouldNotPlace);
    *rejected.mutable_request() = rejection.request;
  }
  for (const RefusedUpdate& refused : draft.refused_updates) {
    *answer.add_refused_updates() = refused.error;
  }
  session.nodes.tell(cluster_.site, view, *record->job, wall_time(), answer);
  const Resources room = headroom_of(view, *record, session.terms);
  *answer.mutable_headroom() = to_resource(room.memory_mib, room.millicores);
  answer.mutable_priority()->set_value(static_cast<std::int32_t>(record->status.priority));
  session.last_response_id = next_response_id(session.last_response_id);
  answer.set_response_id(session.last_response_id);
  answer.AppendToString(&session.last_answer);
  return {};
}

Result<> MasterSessions::finish(const JobRecord& record,
                                const pb::FinishApplicationMasterRequestProto& request,
                                const RpcReply& reply) {
  const JobId job = record.job->id;
  pb::Notes notes = notes_of(record.status);
  notes.mutable_finish()->set_final_status(request.final_status());
  notes.mutable_finish()->set_tracking_url(request.tracking_url().substr(0, kLongestAddress));
  cluster_.manager.change(
      [&](Control& control, Time now) -> Result<> {
        if (record.status.master->result) return {};
        control.masters().keep_notes(job, notes.SerializeAsString());
        control.masters().finish(now, job,
                                 {.succeeded = request.final_status() == pb::APP_SUCCEEDED ||
                                               request.final_status() == pb::APP_ENDED,
                                  .message = request.diagnostics().substr(0, kLongestDiagnostics)});
        return {};
      },
      [reply](const Result<>& stored) {
        pb::Completed answer;
        answer.set_completed(true);
        reply(stored ? RpcResult(answer.SerializeAsString()) : try_again(stored.error()));
      });
  return {};
}

// The launch context has the master's variables and credentials, and URLs that may hold passwords.
std::string MasterLaunch::without_secrets(const Job& job) const {
  pb::ApplicationSubmissionContextProto submission = submission_of(job);
  pb::ContainerLaunchContextProto kept;
  *kept.mutable_command() = submission.master().command();
  *submission.mutable_master() = std::move(kept);
  return submission.SerializeAsString();
}

std::string MasterLaunch::request_for_master(const Launch& launch) {
  pb::ContainerLaunchContextProto context = submission_of(*launch.job).master();
  pb::CredentialsProto credentials =
      parse_credentials(context.credentials()).value_or(pb::CredentialsProto());
  pb::CredentialsKVProto& entry = *credentials.add_tokens();
  *entry.mutable_token() = master_token(site_, attempt_id(*launch.job, launch.master_number));
  entry.set_alias(entry.token().kind());
  context.set_credentials(write_credentials(credentials));
  if (manager_ == nullptr) {
    return launch_request(site_, *launch.job, node_id(site_, {}), context);
  }
  const ClusterView& view = manager_->view();
  const RunningAttempt* const attempt = view.find_running(launch.attempt);
  const std::string node = attempt == nullptr ? "" : view.spec_of_node(attempt->node).name;
  return launch_request(site_, *launch.job, node_id(site_, view, node), context);
}

}  // namespace heddle::yarn
