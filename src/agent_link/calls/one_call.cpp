#include "agent_link/calls/one_call.h"

#include "agent_link/calls/calls.h"

namespace heddle::agent_link {
namespace {

struct OneCall {
  void finish(Result<std::string> result) {
    stream.reset();
    deadline.reset();
    const auto call = std::move(done);
    call(std::move(result));
  }

  std::function<void(Result<std::string>)> done;
  std::shared_ptr<rpc::Stream> stream;
  Subscription deadline;
};

}  // namespace

Subscription call_once(EventLoop& loop, const rpc::Channel& channel, std::string_view method,
                       std::string request, std::optional<Duration> timeout,
                       std::function<void(Result<std::string>)> done) {
  auto held = std::make_shared<OneCall>(std::move(done), channel.stream(loop, method));
  OneCall* const call = held.get();
  const Error silence{.code = ErrorCode::kUnavailable, .cause = "it does not answer"};
  call->stream->listen(
      {.on_message = [call](std::string_view answer) { call->finish(std::string(answer)); },
       .on_end = [call, silence](
                     const Result<>& end) { call->finish(fail(end ? silence : end.error())); }});
  call->stream->send(std::move(request));
  if (timeout) {
    call->deadline = loop.after(*timeout, [call, silence] { call->finish(fail(silence)); });
  }
  return held;
}

Subscription forward(EventLoop& loop, const rpc::Channel& leader, const HttpRequest& request,
                     std::optional<Duration> timeout, const Respond& respond) {
  return call_once(loop, leader, kForward, to_wire(request), timeout,
                   [respond, method = request.method](const Result<std::string>& answer) {
                     const Result<HttpResponse> response =
                         answer ? from_wire<HttpResponse>(*answer) : fail(answer.error());
                     if (response) {
                       respond(*response);
                     } else {
                       respond(response.error().code == ErrorCode::kUnavailable &&
                                       response.error().cause != kStandsBy
                                   ? unanswered(method)
                                   : error_response(response.error()));
                     }
                   });
}

// A client asks again after a 503, so a change that may have been made must not get one.
HttpResponse unanswered(const std::string& method) {
  if (method == "GET") {
    return error_response({.code = ErrorCode::kUnavailable,
                           .cause = "the leading manager does not answer",
                           .remedy = "try again in a few seconds"});
  }
  return error_response({.code = ErrorCode::kSystem,
                         .cause = "the leading manager went away before it answered",
                         .remedy = "see whether the change was made, before you ask for it again"});
}

}  // namespace heddle::agent_link
