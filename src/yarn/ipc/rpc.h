#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <variant>

#include "base/error.h"
#include "core/model/job.h"
#include "net/socket_owner.h"
#include "yarn/ipc/login.h"
#include "yarn/proto/records.pb.h"

namespace heddle::yarn {

// What a Java client is to throw. The class decides whether it gives up or tries again.
struct Thrown {
  std::string java_class;
  std::string message;
};

constexpr std::string_view kNoSuchMethod = "org.apache.hadoop.ipc.RpcNoSuchMethodException";
// Clients of a manager move on to the next for this one, and try again if they know no other.
constexpr std::string_view kStandby = "org.apache.hadoop.ipc.StandbyException";
// Clients of a node try again for this one. Those that know several managers do so only once.
constexpr std::string_view kRetriable = "org.apache.hadoop.ipc.RetriableException";

constexpr std::string_view kAdminProtocol =
    "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB";
constexpr std::string_view kContainerProtocol =
    "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB";
constexpr std::string_view kTrackerProtocol = "org.apache.hadoop.yarn.server.api.ResourceTrackerPB";

// A caller that repeats its calls names the last answer that it got.
constexpr std::int32_t next_response_id(std::int32_t id) {
  return id == std::numeric_limits<std::int32_t>::max() ? 0 : id + 1;
}

// `name` is a class in org.apache.hadoop.yarn.exceptions.
Thrown yarn_exception(std::string_view name, std::string message);
Thrown to_thrown(const Error& error);

// The serialized answer, or the exception.
using RpcResult = std::variant<std::string, Thrown>;
using RpcReply = std::function<void(RpcResult)>;

// A user, the application attempt whose token was shown, or a machine that may run a NodeManager.
using RpcCaller = std::variant<User, pb::ApplicationAttemptIdProto, Peer>;

struct RpcCall {
  RpcCaller caller;
  Login login;
  std::string protocol;
  std::string method;
  std::string_view request;  // Valid until the handler returns.
};

Result<> reply_no_such_method(const RpcCall& call, const RpcReply& reply);

// Replies once, now or later, unless it returns an error.
using RpcHandler = std::function<Result<>(const RpcCall&, const RpcReply&)>;

}  // namespace heddle::yarn
