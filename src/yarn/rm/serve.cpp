#include "yarn/rm/serve.h"

#include "core/lifecycle/service_access.h"
#include "yarn/delegation/delegation.h"
#include "yarn/ipc/rpc_server.h"
#include "yarn/records/ids.h"
#include "yarn/rm/clients/admin_protocol.h"
#include "yarn/rm/masters/container_protocol.h"
#include "yarn/rm/masters/master_protocol.h"
#include "yarn/tracker/tracker_protocol.h"

namespace heddle::yarn {
namespace {

constexpr std::string_view kClientProtocol =
    "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB";
constexpr std::string_view kMasterProtocol =
    "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB";

constexpr const char* kTimestampsEntry = "yarn/next_timestamp";
constexpr std::int64_t kTimestampsPerTerm = 100'000;  // One for each user.

RpcReply failing_over(const RpcReply& reply) {
  return [reply](RpcResult result) {
    auto* const thrown = std::get_if<Thrown>(&result);
    if (thrown != nullptr && thrown->java_class == kRetriable) thrown->java_class = kStandby;
    reply(std::move(result));
  };
}

class Protocols {
 public:
  Protocols(EventLoop& loop, ClientProtocol& clients, Reload reload)
      : cluster_(clients.cluster()),
        reload_(std::move(reload)),
        clients_(clients),
        tracker_(loop, cluster_),
        masters_(cluster_, tracker_) {}

  Result<> handle(const RpcCall& call, const RpcReply& reply) {
    const bool may_move_on = call.protocol != kContainerProtocol && !cluster_.site.managers.empty();
    const RpcReply answer = may_move_on ? failing_over(reply) : reply;
    if (const Result<> done = dispatch(call, answer); !done) answer(to_thrown(done.error()));
    return {};
  }

 private:
  Result<> dispatch(const RpcCall& call, const RpcReply& reply) {
    const auto* const peer = std::get_if<Peer>(&call.caller);
    // Heartbeats need no round before them, so many can share one commit. A master's is answered
    // only after that commit.
    const bool is_held = cluster_.manager.store().is_held();
    const auto* const attempt = std::get_if<pb::ApplicationAttemptIdProto>(&call.caller);
    if (is_held && attempt != nullptr && call.protocol == kMasterProtocol &&
        call.method == "allocate") {
      if (const auto record = masters_.find_job_of(*attempt)) {
        TRY(check_acl(RpcService::kMaster, record->job->owner));
        return masters_.handle(*record, call, reply);
      }
    }
    if (!is_held || peer == nullptr || call.method != "nodeHeartbeat") {
      TRY(settle(cluster_.manager));
    }
    return dispatch_settled(call, reply);
  }

  Result<> dispatch_settled(const RpcCall& call, const RpcReply& reply) {
    const auto* const peer = std::get_if<Peer>(&call.caller);
    if (peer != nullptr) {
      return call.protocol == kTrackerProtocol ? tracker_.handle(*peer, call, reply)
                                               : reply_no_such_method(call, reply);
    }
    const auto* const user = std::get_if<User>(&call.caller);
    if (call.protocol == kClientProtocol && user != nullptr) {
      TRY(check_acl(RpcService::kClient, *user));
      return clients_.handle(*user, call, reply);
    }
    if (call.protocol == kAdminProtocol && user != nullptr) {
      if (call.login.method == LoginMethod::kToken) {
        return forbidden("`yarn rmadmin` takes no token", "log in with Kerberos");
      }
      TRY(check_acl(RpcService::kAdmin, *user));
      return handle_admin_call(cluster_, reload_, *user, call, reply);
    }
    if (call.protocol != kClientProtocol && call.protocol != kMasterProtocol &&
        call.protocol != kContainerProtocol) {
      return reply_no_such_method(call, reply);
    }
    if (call.protocol == kClientProtocol || user != nullptr) {
      return forbidden("a master's protocols need its token, and the client protocol takes none",
                       "use the credentials that the container was given");
    }

    const auto& attempt = std::get<pb::ApplicationAttemptIdProto>(call.caller);
    const JobRecord record = TRY(find_application(cluster_, to_text(attempt.application())));
    if (cluster_.manager.view().live_master(record.job->id) != attempt.number()) {
      reply(yarn_exception("ApplicationAttemptNotFoundException",
                           to_text(attempt) + " has ended, or is being stopped"));
      return {};
    }
    if (call.protocol == kMasterProtocol) {
      TRY(check_acl(RpcService::kMaster, record.job->owner));
      return masters_.handle(record, call, reply);
    }
    TRY(check_acl(RpcService::kContainer, record.job->owner));
    return handle_container_call(cluster_, record, call, reply);
  }

  // A master counts as its application's owner.
  Result<> check_acl(RpcService service, const User& user) const {
    const std::optional<KerberosSettings>& kerberos = cluster_.site.kerberos;
    return kerberos ? check_service_acl(*kerberos, service, user) : Result<>();
  }

  Cluster cluster_;
  Reload reload_;
  ClientProtocol& clients_;
  TrackerProtocol tracker_;
  MasterSessions masters_;
};

Subscription serve_each(EventLoop& loop, const std::vector<Fd>& listeners, const Site& site,
                        const RpcHandler& handler, const WebHandler& web = nullptr,
                        const UserTokenKinds& token_kinds = {}) {
  const auto servers = std::make_shared<std::vector<Subscription>>();
  for (const Fd& listener : listeners) {
    servers->push_back(serve_rpc(loop, listener.duplicate(), site, handler, web, token_kinds));
  }
  return servers;
}

}  // namespace

Subscription serve(EventLoop& loop, const std::vector<Fd>& listeners, ClientProtocol& clients,
                   Reload reload, const WebHandler& web) {
  auto protocols = std::make_shared<Protocols>(loop, clients, std::move(reload));
  UserTokenKinds token_kinds;
  if (clients.delegation() != nullptr) token_kinds.push_back(clients.delegation()->token_kind());
  return serve_each(loop, listeners, clients.cluster().site,
                    std::bind_front(&Protocols::handle, std::move(protocols)), web, token_kinds);
}

Subscription stand_by(EventLoop& loop, const std::vector<Fd>& listeners) {
  static const Site kStandingBy{.stands_by = true};
  return serve_each(loop, listeners, kStandingBy, reply_no_such_method);
}

Result<std::int64_t> reserve_timestamps(Store& store, Time now) {
  auto entries = TRY(store.entries(kTimestampsEntry));
  const std::string kept = entries[kTimestampsEntry];
  const std::int64_t first =
      std::max(parse_number<std::int64_t>(kept).value_or(0), now.time_since_epoch().count());
  Batch batch;
  batch.entries[kTimestampsEntry] = std::to_string(first + kTimestampsPerTerm);
  TRY(store.commit(batch));
  return first;
}

}  // namespace heddle::yarn
