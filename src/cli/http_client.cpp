#include "cli/http_client.h"

#include <poll.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <limits>

#include "model/text.h"

namespace heddle {

struct HttpConnection::Stream {
  using Local = boost::asio::local::stream_protocol;

  explicit Stream(Fd connected) : socket(context, Local(), connected.release()) {}

  boost::asio::io_context context{1};
  boost::asio::basic_stream_socket<Local, boost::asio::io_context::executor_type> socket;
  boost::beast::flat_buffer buffer;
};

HttpConnection::HttpConnection(Fd socket) : stream_(std::make_unique<Stream>(std::move(socket))) {
  stream_->buffer.reserve(65536);  // Beast reads no more at a time than there is room for.
}
HttpConnection::~HttpConnection() = default;

void HttpConnection::send(std::string_view method, std::string_view target, std::string_view body) {
  const std::string request =
      compose("{} {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{}", method, target,
              body.size(), body);
  boost::system::error_code seen_later;
  boost::asio::write(stream_->socket, boost::asio::buffer(request), seen_later);
}

bool HttpConnection::is_closed() const {
  pollfd watched{.fd = stream_->socket.native_handle(), .events = POLLIN};
  return ::poll(&watched, 1, 0) > 0;
}

Result<HttpResponse> HttpConnection::receive() {
  namespace http = boost::beast::http;
  http::response_parser<http::string_body> parser;
  parser.body_limit(std::numeric_limits<std::uint64_t>::max());
  boost::system::error_code problem;
  http::read(stream_->socket, stream_->buffer, parser, problem);
  if (problem) return fail({.code = ErrorCode::kUnavailable, .cause = problem.message()});
  return HttpResponse{.status = parser.get().result_int(), .body = std::move(parser.get().body())};
}

}  // namespace heddle
