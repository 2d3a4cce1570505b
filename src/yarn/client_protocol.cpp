#include "yarn/client_protocol.h"

#include <algorithm>
#include <map>

#include "control/access.h"
#include "yarn/frames.h"
#include "yarn/ids.h"
#include "yarn/requests.h"
#include "yarn/tokens.h"

namespace heddle::yarn {
namespace {

constexpr std::int64_t kJobsPerRead = 1000;
constexpr std::int64_t kMostListed = 10'000;
constexpr std::int32_t kQueueRunning = 2;
constexpr std::int64_t kLongestLifetimeS = std::int64_t{3650} * 24 * 3600;

struct ClientCall {
  const Cluster& cluster;
  ApplicationIds& ids;
  const User& caller;
  std::string_view request;
  const RpcReply& reply;

  Result<> answer(const google::protobuf::MessageLite& message) const {
    reply(message.SerializeAsString());
    return {};
  }

  Result<> raise(std::string_view exception, const std::string& id) const {
    reply(yarn_exception(exception, "there is no " + id));
    return {};
  }

  Result<JobRecord> application(const pb::ApplicationId& id) const {
    JobRecord record = TRY(find_application(cluster, to_text(id)));
    TRY(check_access(cluster.manager.control().cluster(), caller, *record.job));
    return record;
  }

  // Answers once the change is durable.
  Result<> change(const std::function<Result<>(Control&, Time)>& make,
                  const google::protobuf::MessageLite& message) const {
    cluster.manager.change(
        make, [reply = reply, answer = message.SerializeAsString()](const Result<>& made) {
          reply(made ? RpcResult(answer) : to_thrown(made.error()));
        });
    return {};
  }
};

template <class List, class Value>
bool allows(const List& filter, const Value& value) {
  return filter.empty() || std::find(filter.begin(), filter.end(), value) != filter.end();
}

bool matches(const pb::ListRequest& filter, const pb::ApplicationReport& report) {
  const auto same_type = [&](const std::string& type) {
    return ::strcasecmp(type.c_str(), report.type().c_str()) == 0;
  };
  const auto has_tag = [&](const std::string& tag) {
    return !report.tags().empty() && allows(report.tags(), tag);
  };
  return allows(filter.states(), report.state()) && allows(filter.users(), report.user()) &&
         allows(filter.queues(), report.queue()) &&
         (filter.types().empty() || std::ranges::any_of(filter.types(), same_type)) &&
         (filter.tags().empty() || std::ranges::any_of(filter.tags(), has_tag));
}

Result<pb::ApplicationReports> list_applications(const ClientCall& call,
                                                 const pb::ListRequest& filter) {
  const bool unfinished_only =
      !filter.states().empty() && std::ranges::all_of(filter.states(), [](int state) {
        return state <= pb::APPLICATION_RUNNING;
      });
  const std::int64_t most =
      filter.has_limit() ? std::min(filter.limit(), kMostListed) : kMostListed;
  pb::ApplicationReports found;
  for (JobQuery query{
           .unfinished_only = unfinished_only, .with_master_only = true, .limit = kJobsPerRead};
       ;) {
    const std::vector<JobRecord> records = TRY(call.cluster.manager.list_jobs(call.caller, query));
    if (records.empty()) return found;
    for (const JobRecord& record : records) {
      if (found.reports_size() >= most) return found;
      if (pb::ApplicationReport report = application_report(call.cluster, record);
          matches(filter, report)) {
        *found.add_reports() = std::move(report);
      }
    }
    query.after = records.back().job->id;
  }
}

Result<> new_application(const ClientCall& call) {
  pb::NewApplication answer;
  *answer.mutable_id() = call.ids.issue(call.caller, wall_time());
  *answer.mutable_largest() = largest_container(call.cluster);
  return call.answer(answer);
}

Result<> submit_application(const ClientCall& call) {
  const pb::Submission submission =
      TRY(parse_message<pb::SubmitRequest>(call.request)).submission();
  const Result<JobRecord> known = find_application(call.cluster, to_text(submission.application()));
  if (known && known->job->owner.uid == call.caller.uid) {
    return call.answer(pb::Nothing());  // A repeat.
    if (!known && known.error().code != ErrorCode::kNotFound) return fail(known.error());
  }
  if (known || !call.ids.may_use(call.caller, submission.application())) {
    return invalid("the application id is another user's",
                   "get one of your own with getNewApplication");
  }
  TRY(check_signing_library());
  JobSpec spec = TRY(to_job(call.cluster.site, submission, largest_container(call.cluster)));
  return call.change(
      [&](Control& control, Time now) -> Result<> {
        const JobId job = TRY(control.submit(now, call.caller, spec)).id;
        for (const pb::Lifetime& lifetime : submission.lifetimes()) {
          if (lifetime.seconds() > 0) {
            TRY(control.set_expiry(
                job, now + std::chrono::seconds(std::min(lifetime.seconds(), kLongestLifetimeS))));
          }
        }
        return {};
      },
      pb::Nothing());
}

Result<> get_application_report(const ClientCall& call) {
  pb::ApplicationReports answer;
  *answer.add_reports() = application_report(
      call.cluster,
      TRY(call.application(TRY(parse_message<pb::AboutApplication>(call.request)).id())));
  return call.answer(answer);
}

Result<> get_applications(const ClientCall& call) {
  return call.answer(
      TRY(list_applications(call, TRY(parse_message<pb::ListRequest>(call.request)))));
}

// The client repeats the call until it is told that the application has gone.
Result<> kill_application(const ClientCall& call) {
  const JobRecord record =
      TRY(call.application(TRY(parse_message<pb::AboutApplication>(call.request)).id()));
  pb::Completed answer;
  answer.set_completed(is_over(record.status.state));
  return call.change(
      [&](Control& control, Time /*now*/) -> Result<> {
        if (!record.status.cancelling) control.cancel(record.job->id, Urgency::kWithGrace);
        return {};
      },
      answer);
}

Result<> fail_attempt(const ClientCall& call) {
  const pb::AttemptId id = TRY(parse_message<pb::AboutAttempt>(call.request)).id();
  const JobRecord record = TRY(call.application(id.application()));
  if (id.number() > record.status.master->number) {
    return call.raise("ApplicationAttemptNotFoundException", to_text(id));
  }
  return call.change(
      [&](Control& control, Time /*now*/) -> Result<> {
        if (id.number() == record.status.master->number) control.fail_master(record.job->id);
        return {};
      },
      pb::Nothing());
}

Result<> update_priority(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::PriorityRequest>(call.request));
  const JobId job = TRY(call.application(request.id())).job->id;
  pb::PriorityAnswer answer;
  *answer.mutable_priority() = request.priority();
  return call.change(
      [&](Control& control, Time /*now*/) -> Result<> {
        TRY(control.set_priority(job, request.priority().value()));
        return {};
      },
      answer);
}

Result<> update_lifetime(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::ExpiryRequest>(call.request));
  const JobId job = TRY(call.application(request.id())).job->id;
  const Time when = TRY(parse_time(request.expiries().empty() ? "" : request.expiries(0).time()));
  pb::ExpiryAnswer answer;
  *answer.mutable_expiries() = request.expiries();
  return call.change([&](Control& control, Time /*now*/) { return control.set_expiry(job, when); },
                     answer);
}

Result<> signal_container(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::SignalRequest>(call.request));
  const JobId job = TRY(call.application(request.id().attempt().application())).job->id;
  const std::optional<Attempt> attempt = TRY(find_container(call.cluster, job, request.id()));
  if (!attempt || attempt->state != State::kRunning) {
    return call.raise("ContainerNotFoundException", "running " + to_text(request.id()));
  }
  if (request.signal() == pb::SignalRequest::THREAD_DUMP) {
    call.cluster.manager.dump_threads(attempt->id);
    return call.answer(pb::Nothing());
  }
  return call.change(
      [&](Control& control, Time /*now*/) -> Result<> {
        if (attempt->group == 0) control.fail_master(job);
        control.release(attempt->id);
        return {};
      },
      pb::Nothing());
}

Result<> move_application(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::MoveRequest>(call.request));
  const ClusterSpec& spec = call.cluster.manager.control().cluster();
  const JobRecord record = TRY(call.application(request.id()));
  if (spec.queues[raw(TRY(find_queue(spec, request.queue())))].path == record.job->spec.queue) {
    return call.answer(pb::Nothing());
  }
  return invalid("this version of heddle cannot move a job", "submit it again to that queue");
}

Result<std::vector<Attempt>> masters_of(const ClientCall& call, const JobRecord& record) {
  return call.cluster.manager.store().attempts_of(
      {.group = {.job = record.job->id}, .first = 0, .end = 1});
}

Result<> get_attempts(const ClientCall& call) {
  const JobRecord record =
      TRY(call.application(TRY(parse_message<pb::AboutApplication>(call.request)).id()));
  pb::AttemptReports answer;
  for (const Attempt& master : TRY(masters_of(call, record))) {
    *answer.add_reports() = attempt_report(call.cluster, record, master);
  }
  return call.answer(answer);
}

Result<> get_attempt_report(const ClientCall& call) {
  const pb::AttemptId id = TRY(parse_message<pb::AboutAttempt>(call.request)).id();
  const JobRecord record = TRY(call.application(id.application()));
  pb::AttemptReports answer;
  for (const Attempt& master : TRY(masters_of(call, record))) {
    if (master.number == id.number()) {
      *answer.add_reports() = attempt_report(call.cluster, record, master);
    }
  }
  return answer.reports().empty() ? call.raise("ApplicationAttemptNotFoundException", to_text(id))
                                  : call.answer(answer);
}

// As in YARN, only those that hold room.
Result<> get_containers(const ClientCall& call) {
  const pb::AttemptId id = TRY(parse_message<pb::AboutAttempt>(call.request)).id();
  const JobRecord record = TRY(call.application(id.application()));
  const Control& control = call.cluster.manager.control();
  pb::ContainerReports answer;
  for (const auto& [node, running] : control.running_attempts(record.job->id)) {
    const Attempt& attempt = *control.find_running(running);
    if (attempt.master_number == id.number()) {
      *answer.add_reports() = container_report(call.cluster, *record.job, attempt);
    }
  }
  return call.answer(answer);
}

Result<> get_container_report(const ClientCall& call) {
  const pb::ContainerId id = TRY(parse_message<pb::AboutContainer>(call.request)).id();
  const JobRecord record = TRY(call.application(id.attempt().application()));
  const std::optional<Attempt> attempt = TRY(find_container(call.cluster, record.job->id, id));
  if (!attempt) return call.raise("ContainerNotFoundException", to_text(id));
  pb::ContainerReports answer;
  *answer.add_reports() = container_report(call.cluster, *record.job, *attempt);
  return call.answer(answer);
}

Result<> get_nodes(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::NodesRequest>(call.request));
  pb::NodeReports answer;
  for (const NodeView& node : call.cluster.manager.control().nodes()) {
    if (pb::NodeReport report = node_report(call.cluster, node);
        allows(request.states(), report.state())) {
      *answer.add_reports() = std::move(report);
    }
  }
  return call.answer(answer);
}

Result<> get_metrics(const ClientCall& call) {
  const std::vector<NodeView> nodes = call.cluster.manager.control().nodes();
  pb::MetricsAnswer answer;
  answer.mutable_metrics()->set_nodes(static_cast<std::int32_t>(nodes.size()));
  answer.mutable_metrics()->set_active_nodes(
      static_cast<std::int32_t>(std::ranges::count_if(nodes, &NodeView::accepts_tasks)));
  return call.answer(answer);
}

// With one queue, both it and the root stand for the whole cluster.
pb::QueueInfo queue_info(const Control& control, const std::string& name) {
  Resources used;
  Resources capacity;
  for (const NodeView& node : control.nodes()) {
    used += node.used;
    capacity += node.spec.capacity;
  }
  pb::QueueInfo queue;
  queue.set_name(name);
  queue.set_path(name == "root" ? name : "root." + name);
  queue.set_state(kQueueRunning);
  queue.set_capacity(1);
  queue.set_maximum_capacity(1);
  queue.set_weight(1);
  queue.set_current_capacity(static_cast<float>(used.memory_mib) /
                             static_cast<float>(capacity.memory_mib));
  queue.set_preemption_disabled(true);
  return queue;
}

Result<> get_queue(const ClientCall& call) {
  const auto request = TRY(parse_message<pb::QueueRequest>(call.request));
  const Control& control = call.cluster.manager.control();
  const std::vector<QueueSpec>& leaves = control.cluster().queues;
  pb::QueueAnswer answer;  // With no queue in it, the client says that there is none of that name.
  if (request.name() == "root") {
    *answer.mutable_queue() = queue_info(control, "root");
    for (const QueueSpec& leaf : leaves) {
      if (request.with_children()) {
        *answer.mutable_queue()->add_children() = queue_info(control, leaf.path);
      }
    }
  } else if (const Result<QueueId> leaf = find_queue(control.cluster(), request.name())) {
    *answer.mutable_queue() = queue_info(control, leaves[raw(*leaf)].path);
  }
  if (answer.has_queue() && request.with_applications()) {
    pb::ListRequest unfinished;
    unfinished.add_states(pb::APPLICATION_ACCEPTED);
    unfinished.add_states(pb::APPLICATION_RUNNING);
    *answer.mutable_queue()->mutable_applications() =
        TRY(list_applications(call, unfinished)).reports();
  }
  return call.answer(answer);
}

Result<> get_queue_rights(const ClientCall& call) {
  const ClusterSpec& spec = call.cluster.manager.control().cluster();
  pb::RightsAnswer answer;
  for (const QueueSpec& queue : spec.queues) {
    pb::QueueRights& rights = *answer.add_queues();
    rights.set_queue(queue.path);
    rights.add_rights(1);
    if (is_admin(spec, call.caller)) rights.add_rights(2);
  }
  return call.answer(answer);
}

Result<> get_resource_types(const ClientCall& call) {
  pb::ResourceTypes answer;
  for (const auto& [name, unit] : {std::pair{"memory-mb", "Mi"}, {"vcores", ""}}) {
    pb::ResourceType& type = *answer.add_types();
    type.set_name(name);
    type.set_unit(unit);
  }
  return call.answer(answer);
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
      {"getClusterMetrics", get_metrics},
      {"getQueueInfo", get_queue},
      {"getQueueUserAcls", get_queue_rights},
      {"getResourceTypeInfo", get_resource_types}};
  TRY(check_served(cluster_.manager.control().cluster(), caller));
  const auto method = kMethods.find(call.method);
  if (method == kMethods.end()) return reply_no_such_method(call, reply);
  return method->second({.cluster = cluster_,
                         .ids = ids_,
                         .caller = caller,
                         .request = call.request,
                         .reply = reply});
}

}  // namespace heddle::yarn
