#include "net/http/awaiting_users.h"

#include <memory>
#include <utility>

namespace heddle {
namespace {

constexpr Duration kUserDatabasePatience = std::chrono::seconds(20);

// One request on its way through the handler.
class AwaitingRequest : public std::enable_shared_from_this<AwaitingRequest> {
 public:
  AwaitingRequest(EventLoop& loop, UserDirectory& users, std::shared_ptr<const HttpHandler> handler,
                  Respond respond)
      : loop_(loop),
        users_(users),
        handler_(std::move(handler)),
        respond_(std::move(respond)),
        since_(loop.uptime()) {}

  // Returns what must be kept until the response, as a handler does.
  Subscription start(const HttpRequest& request) {
    if (attempt(request)) return std::move(handled_);
    request_ = request;
    deadline_ = loop_.after(kUserDatabasePatience, [this] {
      const auto self = shared_from_this();  // Responding drops the subscription.
      retry_.reset();
      respond_(error_response(UserDirectory::silence()));
    });
    return shared_from_this();
  }

 private:
  // Whether the handler had all its answers.
  bool attempt(const HttpRequest& request) {
    const auto self = shared_from_this();
    const auto is_under_way = std::make_shared<bool>();
    const Respond unless_missed = [&users = users_, respond = respond_,
                                   during = std::weak_ptr(is_under_way)](HttpResponse response) {
      if (during.expired() || !users.has_missed()) respond(std::move(response));
    };
    retry_ = users_.attempt(
        since_, [&] { handled_ = (*handler_)(request, unless_missed); },
        [this] { attempt(request_); });
    if (retry_) return false;
    deadline_.reset();
    return true;
  }

  EventLoop& loop_;
  UserDirectory& users_;
  std::shared_ptr<const HttpHandler> handler_;
  Respond respond_;
  Duration since_;
  HttpRequest request_;
  Subscription handled_;
  Subscription retry_;
  Subscription deadline_;
};

}  // namespace

HttpHandler awaiting_users(EventLoop& loop, UserDirectory& users, HttpHandler handler) {
  return [&loop, &users, shared = std::make_shared<const HttpHandler>(std::move(handler))](
             const HttpRequest& request, const Respond& respond) {
    return std::make_shared<AwaitingRequest>(loop, users, shared, respond)->start(request);
  };
}

}  // namespace heddle
