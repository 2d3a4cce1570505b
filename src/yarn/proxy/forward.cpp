#include "yarn/proxy/forward.h"

#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/text.h"
#include "base/units.h"
#include "yarn/ipc/tcp.h"
#include "yarn/ipc/tokens.h"

namespace heddle::yarn {
namespace {

namespace http = boost::beast::http;

constexpr Duration kAnswerLimit = std::chrono::seconds(60);
constexpr std::uint64_t kLargestPage = 32 * kMiB;

struct Exchange : std::enable_shared_from_this<Exchange> {
  explicit Exchange(EventLoop& loop) : socket(loop.context()) {}

  void abandon() {
    Problem ignored;
    std::ignore = socket.close(ignored);
    deadline.reset();
    respond = nullptr;
  }

  void answer(HttpResponse response) {
    const auto self = shared_from_this();  // Responding drops the subscription.
    const Respond once = std::exchange(respond, nullptr);
    if (once) once(std::move(response));
  }

  void give_up(const std::string& why) {
    answer(error_response({.code = ErrorCode::kUnavailable,
                           .cause = "the application's master did not answer: " + why,
                           .remedy = "try again"}));
  }

  Completion then(void (Exchange::*next)()) {
    return [self = shared_from_this(), next](const Problem& problem, std::size_t /*bytes*/) {
      if (problem) self->give_up(problem.message());
      if (!problem && self->respond) (*self.*next)();
    };
  }

  void show_pass() {
    greeting = std::string(kPageGreeting) + route.pass;
    boost::asio::async_write(socket, boost::asio::buffer(greeting), then(&Exchange::hear_agent));
  }
  void hear_agent() {
    boost::asio::async_read(socket, boost::asio::buffer(&verdict, 1), then(&Exchange::send));
  }
  void send() {
    if (verdict != kPageOpen) {
      answer(error_response(route.refusal));
      return;
    }
    boost::asio::async_write(socket, boost::asio::buffer(request), then(&Exchange::receive));
  }
  void receive() { http::async_read(socket, buffer, parser, then(&Exchange::pass_on)); }
  void pass_on() {
    auto& page = parser.get();
    const std::string type(page[http::field::content_type]);
    answer({.status = page.result_int(),
            .body = std::move(page.body()),
            .content_type = type.empty() ? "text/plain" : type,
            .location = std::string(page[http::field::location])});
  }

  Tcp::socket socket;
  PageRoute route;
  std::string greeting;
  char verdict = kPageOpen;
  std::string request;
  boost::beast::flat_buffer buffer;
  http::response_parser<http::string_body> parser;
  Subscription deadline;
  Respond respond;
};

}  // namespace

Subscription forward_http(EventLoop& loop, PageRoute route, const HttpRequest& request,
                          Respond respond) {
  const auto exchange = std::make_shared<Exchange>(loop);
  exchange->respond = std::move(respond);
  exchange->route = std::move(route);
  exchange->request =
      compose("{} {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n{}Content-Length: {}\r\n\r\n{}",
              request.method, request.target, request.host,
              request.content_type.empty() ? "" : "Content-Type: " + request.content_type + "\r\n",
              request.body.size(), request.body);
  exchange->parser.body_limit(kLargestPage);
  exchange->parser.skip(request.method == "HEAD");
  exchange->deadline =
      loop.after(kAnswerLimit, [late = exchange.get()] { late->give_up("it took over a minute"); });
  const auto next =
      exchange->then(exchange->route.pass.empty() ? &Exchange::send : &Exchange::show_pass);
  connect_to({exchange, &exchange->socket}, exchange->route.host, exchange->route.port, next);
  return {exchange.get(), [exchange](Exchange* /*same*/) { exchange->abandon(); }};
}

}  // namespace heddle::yarn
