#pragma once

#include <algorithm>

#include "control/access.h"
#include "yarn/ids.h"
#include "yarn/reports.h"
#include "yarn/rpc.h"

namespace heddle::yarn {

// One call of ApplicationClientProtocol.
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

// An empty filter allows everything.
template <class List, class Value>
bool allows(const List& filter, const Value& value) {
  return filter.empty() || std::find(filter.begin(), filter.end(), value) != filter.end();
}

// Those that the caller may see.
Result<pb::ApplicationReports> list_applications(const ClientCall& call,
                                                 const pb::ListRequest& filter);

}  // namespace heddle::yarn
