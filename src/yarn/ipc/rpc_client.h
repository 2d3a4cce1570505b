#pragma once

#include <functional>
#include <string>

#include "base/error.h"
#include "os/event_loop.h"
#include "yarn/ipc/sasl.h"
#include "yarn/proto/records.pb.h"

namespace heddle::yarn {

struct OutgoingCall {
  pb::NodeIdProto to;
  pb::TokenProto token;
  std::string protocol;
  std::string method;
  std::string request;
  Protections protection{RpcProtection::kAuthentication};  // The preferred first.
};

// One call of Hadoop RPC, on a connection of its own. The request is sent only to a server that has
// proved that it knows the token's key. `done` gets the answer later, unless the subscription is
// dropped. After an error, the call may or may not have been carried out.
[[nodiscard]] Subscription call_with_token(EventLoop& loop, OutgoingCall call,
                                           std::function<void(Result<std::string>)> done);

}  // namespace heddle::yarn
