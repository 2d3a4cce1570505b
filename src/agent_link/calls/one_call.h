#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "net/grpc/rpc.h"
#include "net/http/http.h"

namespace heddle::agent_link {

// One message each way. Calls once, from the loop, unless it is dropped first.
[[nodiscard]] Subscription call_once(EventLoop& loop, const rpc::Channel& channel,
                                     std::string_view method, std::string request,
                                     std::optional<Duration> timeout,
                                     std::function<void(Result<std::string>)> done);

// Has the leader answer a request of the API.
[[nodiscard]] Subscription forward(EventLoop& loop, const rpc::Channel& leader,
                                   const HttpRequest& request, std::optional<Duration> timeout,
                                   const Respond& respond);
// The answer to one that the leader may or may not have acted on.
HttpResponse unanswered(const std::string& method);

}  // namespace heddle::agent_link
