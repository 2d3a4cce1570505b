#include "yarn/rm/masters/container_protocol.h"

#include "base/base64.h"
#include "yarn/ipc/tokens.h"
#include "yarn/records/ids.h"
#include "yarn/records/launch_checks.h"
#include "yarn/records/parse_message.h"
#include "yarn/translate/nodes.h"
#include "yarn/translate/requests.h"

namespace heddle::yarn {
namespace {

void fill_refusal(pb::ContainerExceptionMapProto& refusal, const pb::ContainerIdProto& id,
                  const Error& error) {
  const Thrown thrown =
      yarn_exception("YarnException", compose("{}: {}", to_text(id), describe(error)));
  *refusal.mutable_id() = id;
  refusal.mutable_exception()->set_java_class(thrown.java_class);
  refusal.mutable_exception()->set_message(thrown.message);
}

Result<pb::ContainerIdProto> container_in(const Site& site, const pb::TokenProto& token) {
  if (const auto identity = verify_container_token(site, token)) return identity->container();
  return unauthenticated("a container token is not one that this daemon issued",
                         "pass it on as it was granted");
}

Result<Attempt> own_container(const Cluster& cluster, const JobRecord& record,
                              const pb::ContainerIdProto& id) {
  if (to_text(id.attempt().application()) == record.job->spec.master->external_id) {
    if (const std::optional<Attempt> attempt = TRY(find_container(cluster, record.job->id, id))) {
      return *attempt;
    }
  }
  return invalid("it is not a container of this application", "name one that was granted");
}

// An order to a node that is not connected would be lost, and the container with it.
Result<> check_reachable(const ClusterView& view, JobId job, const pb::ContainerIdProto& id) {
  const RunningAttempt* const attempt =
      view.find_running({.job = job, .serial = static_cast<std::uint64_t>(id.number())});
  if (attempt == nullptr || attempt->launched) return {};
  const NodeLife& node = view.node_lives()[raw(attempt->node)];
  if (node.is_connected) return {};
  return unavailable(compose("the node {} is not connected", quote(node.record.spec.name)),
                     "try again");
}

// MapReduce and Tez learn the port of the node's shuffle service from this.
void describe_services(const NodeLife* node, pb::StartContainersResponseProto& answer) {
  if (node == nullptr) return;
  answer.clear_services_meta_data();
  for (const auto& [name, metadata] : node->record.spec.services) {
    pb::Entry& service = *answer.add_services_meta_data();
    service.set_key(name);
    service.set_value(from_base64(metadata).value_or(""));
  }
}

// Runs `each` on every request within one change, and answers with what became of them.
template <class Answer, class Each>
Result<> change_each(const Cluster& cluster, const RpcReply& reply, const Each& each) {
  const auto answer = std::make_shared<Answer>();
  cluster.manager.change(
      [&](Control& control, Time now) { return each(control, now, *answer); },
      [answer, reply](const Result<>& stored) {
        reply(stored ? RpcResult(answer->SerializeAsString()) : to_thrown(stored.error()));
      });
  return {};
}

Result<> start_containers(const Cluster& cluster, const JobRecord& record,
                          const pb::StartContainersRequestProto& batch, const RpcReply& reply) {
  std::vector<pb::ContainerIdProto> ids;
  for (const pb::StartContainerRequestProto& request : batch.requests()) {
    ids.push_back(TRY(container_in(cluster.site, request.token())));
    TRY(check_reachable(cluster.manager.view(), record.job->id, ids.back()));
  }
  return change_each<pb::StartContainersResponseProto>(
      cluster, reply, [&](Control& control, Time now, pb::StartContainersResponseProto& answer) {
        auto id = ids.begin();
        for (const pb::StartContainerRequestProto& request : batch.requests()) {
          const auto start = [&]() -> Result<> {
            TRY(check_launch_context(request.context()));
            TRY(check_for_agent(request.context()));  // A NodeManager is called directly.
            const Attempt attempt = TRY(own_container(cluster, record, *id));
            TRY(control.masters().require_services(now, attempt.id,
                                                   services_of(request.context())));
            describe_services(control.view().find_node(attempt.node), answer);
            return control.masters().launch(
                attempt.id, launch_request(cluster.site, *record.job,
                                           node_id(cluster.site, control.view(), attempt.node),
                                           request.context()));
          };
          if (const Result<> started = start()) {
            *answer.add_started() = *id;
          } else {
            fill_refusal(*answer.add_refused(), *id, started.error());
          }
          ++id;
        }
        return Result<>();
      });
}

Result<> stop_containers(const Cluster& cluster, const JobRecord& record,
                         const pb::AboutContainers& request, const RpcReply& reply) {
  return change_each<pb::StopContainersResponseProto>(
      cluster, reply, [&](Control& control, Time /*now*/, pb::StopContainersResponseProto& answer) {
        for (const pb::ContainerIdProto& id : request.ids()) {
          if (const Result<Attempt> attempt = own_container(cluster, record, id)) {
            control.masters().release(attempt->id);
            *answer.add_stopped() = id;
          } else {
            fill_refusal(*answer.add_refused(), id, attempt.error());
          }
        }
        return Result<>();
      });
}

// An agent has been told the new size already, so there is only the answer to give.
Result<> confirm_updates(const Cluster& cluster, const JobRecord& record,
                         const pb::ContainerUpdateRequestProto& request, const RpcReply& reply) {
  pb::StopContainersResponseProto answer;
  for (const pb::TokenProto& token : request.tokens()) {
    const pb::ContainerIdProto id = TRY(container_in(cluster.site, token));
    const Result<Attempt> attempt = own_container(cluster, record, id);
    if (attempt && attempt->state == State::kRunning) {
      *answer.add_stopped() = id;
    } else {
      fill_refusal(*answer.add_refused(), id,
                   attempt ? Error{.cause = "it has ended"} : attempt.error());
    }
  }
  reply(answer.SerializeAsString());
  return {};
}

}  // namespace

Result<> handle_container_call(const Cluster& cluster, const JobRecord& record, const RpcCall& call,
                               const RpcReply& reply) {
  if (call.method == "startContainers") {
    return start_containers(
        cluster, record, TRY(parse_message<pb::StartContainersRequestProto>(call.request)), reply);
  }
  if (call.method == "stopContainers") {
    return stop_containers(cluster, record, TRY(parse_message<pb::AboutContainers>(call.request)),
                           reply);
  }
  if (call.method == "updateContainer" || call.method == "increaseContainersResource") {
    return confirm_updates(
        cluster, record, TRY(parse_message<pb::ContainerUpdateRequestProto>(call.request)), reply);
  }
  if (call.method != "getContainerStatuses") return reply_no_such_method(call, reply);

  const auto request = TRY(parse_message<pb::AboutContainers>(call.request));
  pb::GetContainerStatusesResponseProto answer;
  for (const pb::ContainerIdProto& id : request.ids()) {
    if (const Result<Attempt> attempt = own_container(cluster, record, id)) {
      *answer.add_statuses() = container_status(*record.job, *attempt);
    } else {
      fill_refusal(*answer.add_refused(), id, attempt.error());
    }
  }
  reply(answer.SerializeAsString());
  return {};
}

}  // namespace heddle::yarn
