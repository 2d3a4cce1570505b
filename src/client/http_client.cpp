#include "client/http_client.h"

#include <sys/socket.h>

#include <array>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cstring>

#include "base/text.h"
#include "base/version.h"

namespace heddle {
namespace {

namespace http = boost::beast::http;

constexpr std::uint64_t kLargestAnswer = std::uint64_t{1} << 30U;

tl::unexpected<Error> broken_connection(std::string cause) {
  return fail({.code = ErrorCode::kUnavailable, .cause = std::move(cause)});
}

bool would_wait() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

struct HttpConnection::Parser : http::response_parser<http::string_body> {};

HttpConnection::HttpConnection(Fd socket) : socket_(std::move(socket)) {}

HttpConnection::HttpConnection(Fd socket, tls::Channel channel, std::string host, std::string token)
    : socket_(std::move(socket)),
      channel_(std::move(channel)),
      host_(std::move(host)),
      token_(std::move(token)),
      outgoing_(channel_->take_output()) {}

HttpConnection::~HttpConnection() = default;

pollfd HttpConnection::awaited() const {
  return {.fd = socket_.get(),
          .events = static_cast<short>(outgoing_.empty() ? POLLIN : POLLIN | POLLOUT)};
}

Result<> HttpConnection::advance() {
  if (!outgoing_.empty()) {
    const ssize_t size = ::send(socket_.get(), outgoing_.data() + sent_, outgoing_.size() - sent_,
                                MSG_DONTWAIT | MSG_NOSIGNAL);
    const bool has_failed = size < 0 && !would_wait();
    if (has_failed && !is_established()) return broken_connection(std::strerror(errno));
    sent_ += static_cast<std::size_t>(std::max<ssize_t>(size, 0));
    if (has_failed || sent_ == outgoing_.size()) {
      outgoing_.clear();
      sent_ = 0;
    }
  }
  std::array<char, 65536> buffer{};
  const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size < 0 && would_wait()) return {};
  if (size <= 0) return broken_connection(size == 0 ? "it hung up" : std::strerror(errno));
  const std::string_view wire(buffer.data(), static_cast<std::size_t>(size));
  if (!channel_) {
    incoming_ += wire;
    return {};
  }
  TRY(channel_->receive(wire, incoming_));
  outgoing_ += channel_->take_output();
  return {};
}

bool HttpConnection::is_established() const { return !channel_ || channel_->is_established(); }

bool HttpConnection::is_closed() const {
  pollfd watched{.fd = socket_.get(), .events = POLLRDHUP};
  return ::poll(&watched, 1, 0) > 0;
}

Result<> HttpConnection::send(std::string_view method, std::string_view target,
                              std::string_view body) {
  ensure(is_established(), "a token goes only to a server that has proved itself");
  parser_ = std::make_unique<Parser>();
  parser_->body_limit(kLargestAnswer);
  parser_->eager(true);
  const std::string request = compose(
      "{} {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: heddle/{}\r\n{}Content-Length: {}\r\n\r\n{}",
      method, target, host_, kVersion,
      token_.empty() ? "" : "Authorization: Bearer " + token_ + "\r\n", body.size(), body);
  if (channel_) TRY(channel_->send(request));
  outgoing_ += channel_ ? channel_->take_output() : request;
  return {};
}

Result<std::optional<HttpResponse>> HttpConnection::receive(std::optional<Duration> silence_limit) {
  while (!parser_->is_done()) {
    pollfd watched = awaited();
    if (::poll(&watched, 1, silence_limit ? static_cast<int>(silence_limit->count()) : -1) == 0) {
      return std::optional<HttpResponse>();
    }
    TRY(advance());
    if (incoming_.empty()) continue;
    boost::system::error_code problem;
    incoming_.erase(0, parser_->put(boost::asio::buffer(incoming_), problem));
    if (problem == http::error::body_limit) {
      return broken_connection("its answer is larger than the limit of 1 GiB");
    }
    if (problem && problem != http::error::need_more) {
      return broken_connection("its answer is not HTTP");
    }
  }
  auto& message = parser_->get();
  return std::optional(
      HttpResponse{.status = message.result_int(), .body = std::move(message.body())});
}

}  // namespace heddle
