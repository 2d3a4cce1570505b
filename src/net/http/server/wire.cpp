#include "net/http/server/wire.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/text.h"
#include "net/http/query.h"

namespace heddle {

namespace http = boost::beast::http;

namespace {

std::string delegation_token_in(const http::fields& fields) {
  const auto usual = fields["X-Hadoop-Delegation-Token"];
  return std::string(usual.empty() ? fields["Hadoop-YARN-Auth-Delegation-Token"] : usual);
}

}  // namespace

struct RequestReader::Parser : http::request_parser<http::string_body> {};

RequestReader::RequestReader() : parser_(std::make_unique<Parser>()) {
  parser_->header_limit(kMaxHeaderBytes);
  parser_->body_limit(kMaxRequestBytes);
}

RequestReader::~RequestReader() = default;

Result<> RequestReader::feed(std::string& input) {
  if (input.empty()) return {};
  boost::system::error_code problem;
  input.erase(0, parser_->put(boost::asio::buffer(input), problem));
  const bool needs_more = problem == http::error::need_more;
  // Beast puts no limit on a chunk's own header.
  if (problem == http::error::body_limit || problem == http::error::header_limit ||
      (needs_more && input.size() > kMaxHeaderBytes)) {
    return too_large("the request is larger than the limit of 8 MiB, or its header than 64 KiB",
                     "keep data in files of its own");
  }
  if (!problem || needs_more) return {};
  return invalid("this is not HTTP: " + problem.message(), "send HTTP/1.1");
}

Result<bool> RequestReader::read_header(std::string& input) {
  if (!parser_->is_header_done()) TRY(feed(input));
  return parser_->is_header_done();
}

std::size_t RequestReader::most_body_bytes() const {
  return parser_->chunked() ? kMaxRequestBytes : parser_->content_length().value_or(0);
}

bool RequestReader::has_authorization() const {
  const auto& message = parser_->get();
  return !message[http::field::authorization].empty() || !delegation_token_in(message).empty() ||
         message[http::field::cookie].find("hadoop.auth=") != std::string_view::npos;
}

bool RequestReader::keeps_alive() const {
  return parser_->get().version() == 11 && parser_->get().keep_alive();
}

Result<bool> RequestReader::read_body(std::string& input) {
  parser_->eager(true);
  if (!parser_->is_done()) TRY(feed(input));
  return parser_->is_done();
}

HttpRequest RequestReader::take() {
  auto& message = parser_->get();
  HttpRequest request{.method = std::string(message.method_string()),
                      .target = std::string(message.target()),
                      .body = std::move(message.body()),
                      .host = std::string(message[http::field::host]),
                      .origin = std::string(message[http::field::origin]),
                      .authorization = std::string(message[http::field::authorization]),
                      .content_type = std::string(message[http::field::content_type]),
                      .accept = std::string(message[http::field::accept]),
                      .user_agent = std::string(message[http::field::user_agent]),
                      .if_none_match = std::string(message[http::field::if_none_match]),
                      .fetch_site = std::string(message["Sec-Fetch-Site"]),
                      .fetch_dest = std::string(message["Sec-Fetch-Dest"]),
                      .cookie = std::string(message[http::field::cookie]),
                      .delegation_token = delegation_token_in(message),
                      .named_token = std::string(message["Hadoop-YARN-RM-Delegation-Token"])};
  // Values stay encoded: Query decodes those that are free text.
  const SplitTarget pieces = split_target(request.target);
  request.path = pieces.path;
  for (const auto& [key, value] : pieces.parameters) request.query[std::string(key)] = value;
  return request;
}

std::string response_header(const HttpResponse& response, bool keep_alive) {
  std::string others =
      response.headers.contains("Cache-Control") ? "" : "Cache-Control: no-store\r\n";
  for (const auto& [name, value] : response.headers) others += compose("{}: {}\r\n", name, value);
  // That of a 304 would have to be the length of what the client has kept.
  const std::string length =
      response.status == 304 ? "" : compose("Content-Length: {}\r\n", response.body.size());
  return compose(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}{}X-Content-Type-Options: nosniff\r\n{}{}{}{}\r\n",
      response.status, std::string(http::obsolete_reason(http::int_to_status(response.status))),
      response.content_type, length, others,
      response.sandboxed ? "Content-Security-Policy: sandbox allow-scripts\r\n" : "",
      response.location.empty() ? "" : "Location: " + response.location + "\r\n",
      response.status == 401 && !response.headers.contains("WWW-Authenticate")
          ? "WWW-Authenticate: Bearer\r\n"
          : "",
      keep_alive ? "" : "Connection: close\r\n");
}

}  // namespace heddle
