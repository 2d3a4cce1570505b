#include "api/http_server.h"

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <set>

#include "model/text.h"
#include "model/units.h"
#include "os/identity.h"
#include "os/socket_owner.h"

namespace heddle {
namespace {

namespace http = boost::beast::http;
using Protocol = boost::asio::generic::stream_protocol;
using Executor = boost::asio::io_context::executor_type;
using Socket = boost::asio::basic_stream_socket<Protocol, Executor>;
using Problem = boost::system::error_code;

constexpr std::uint32_t kMaxHeaderBytes = 64 * kKiB;
constexpr Duration kSilenceLimit = std::chrono::seconds(60);
constexpr Duration kAcceptAgainAfter{100};
// So that no one user takes all the daemon's descriptors. All of TCP counts as one user.
constexpr std::size_t kMaxConnectionsPerUser = 2048;
constexpr std::int64_t kNobody = -1;

class Session;

struct Server : std::enable_shared_from_this<Server> {
  Server(EventLoop& events, Fd listener, HttpHandler handle);
  ~Server();
  void accept();
  void admit(Socket socket);

  EventLoop& loop;
  HttpHandler handler;
  boost::asio::basic_socket_acceptor<Protocol, Executor> acceptor;
  bool is_local = false;
  Subscription pause;
  std::map<std::int64_t, std::set<std::shared_ptr<Session>>> sessions;  // By uid.
};

// Keys and values are numbers, words and cursors, none of which needs percent-encoding.
void split_target(std::string_view target, HttpRequest& request) {
  const std::size_t mark = std::min(target.find('?'), target.size());
  request.path = target.substr(0, mark);
  for (const std::string_view pair : split(target.substr(std::min(mark + 1, target.size())), '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    request.query[std::string(pair.substr(0, equals))] =
        pair.substr(std::min(equals + 1, pair.size()));
  }
}

class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Server& server, Socket socket, std::optional<User> peer)
      : server_(server), socket_(std::move(socket)), peer_(std::move(peer)) {}

  [[nodiscard]] std::int64_t uid() const { return peer_ ? std::int64_t{peer_->uid} : kNobody; }

  void read() {
    parser_.emplace();
    parser_->header_limit(kMaxHeaderBytes);
    parser_->body_limit(kMaxRequestBytes);
    limit_silence();
    http::async_read(socket_, buffer_, *parser_, then(&Session::on_request));
  }

  void refuse(const Error& error) {
    keep_alive_ = false;
    write(error_response(error));
  }

  // Operations under way then end without touching the server.
  void abandon() {
    Problem ignored;
    std::ignore = socket_.close(ignored);
    pending_.reset();
    deadline_.reset();
  }

 private:
  using Step = void (Session::*)(const Problem&);

  std::function<void(const Problem&, std::size_t)> then(Step step) {
    return [self = shared_from_this(), step](const Problem& problem, std::size_t /*bytes*/) {
      if (self->socket_.is_open()) (*self.*step)(problem);
    };
  }

  void close() {
    const auto self = shared_from_this();
    abandon();
    server_.sessions[uid()].erase(self);
  }

  void limit_silence() {
    deadline_ = server_.loop.after(kSilenceLimit, [this] { close(); });
  }

  void on_request(const Problem& problem) {
    if (problem == http::error::body_limit || problem == http::error::header_limit) {
      refuse({.code = ErrorCode::kTooLarge,
              .cause = "the request is larger than the limit of 8 MiB, or its header than 64 KiB",
              .remedy = "keep data in files of its own"});
    } else if (problem == http::error::end_of_stream) {
      close();
    } else if (problem) {
      refuse({.cause = "this is not HTTP: " + problem.message(), .remedy = "send HTTP/1.1"});
    } else {
      handle(parser_->release());
    }
  }

  void handle(http::request<http::string_body> message) {
    deadline_.reset();
    keep_alive_ = message.version() == 11 && message.keep_alive();
    HttpRequest request{
        .method = std::string(message.method_string()),
        .target = std::string(message.target()),
        .body = std::move(message.body()),
        .host = std::string(message[http::field::host]),
        .origin = std::string(message[http::field::origin]),
        .authorization = std::string(message[http::field::authorization]),
        .content_type = std::string(message[http::field::content_type]),
        .loopback_uid = peer_ ? std::nullopt : owner_of_loopback_peer(socket_.native_handle()),
        .peer = peer_};
    split_target(message.target(), request);
    is_head_ = request.method == "HEAD";

    answered_ = false;
    Subscription pending =
        server_.handler(request, [weak = weak_from_this()](const HttpResponse& response) {
          if (const auto self = weak.lock(); self && self->socket_.is_open()) self->write(response);
        });
    if (answered_ || !pending) return;
    pending_ = std::move(pending);
    socket_.async_wait(Socket::wait_read, [self = shared_from_this()](Problem problem) {
      if (!problem && self->pending_ && self->socket_.available(problem) == 0) self->close();
    });
  }

  void write(const HttpResponse& response) {
    answered_ = true;
    if (pending_) {
      Problem ignored;
      std::ignore = socket_.cancel(ignored);
      pending_.reset();
    }
    outgoing_ = compose(
        "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n"
        "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n{}{}{}{}\r\n{}",
        response.status, std::string(http::obsolete_reason(http::int_to_status(response.status))),
        response.content_type, response.body.size(),
        response.sandboxed ? "Content-Security-Policy: sandbox allow-scripts\r\n" : "",
        response.location.empty() ? "" : "Location: " + response.location + "\r\n",
        response.status == 401 ? "WWW-Authenticate: Bearer\r\n" : "",
        keep_alive_ ? "" : "Connection: close\r\n",
        is_head_ ? "" : std::string_view(response.body));
    limit_silence();
    boost::asio::async_write(socket_, boost::asio::buffer(outgoing_), then(&Session::on_written));
  }

  void on_written(const Problem& problem) {
    std::string().swap(outgoing_);
    if (problem || !keep_alive_) {
      close();
    } else {
      read();
    }
  }

  Server& server_;
  Socket socket_;
  std::optional<User> peer_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::string outgoing_;
  Subscription pending_;
  Subscription deadline_;
  bool keep_alive_ = false;
  bool is_head_ = false;
  bool answered_ = false;
};

Server::Server(EventLoop& events, Fd listener, HttpHandler handle)
    : loop(events), handler(std::move(handle)), acceptor(events.context()) {
  int family = 0;
  socklen_t length = sizeof family;
  ::getsockopt(listener.get(), SOL_SOCKET, SO_DOMAIN, &family, &length);
  is_local = family == AF_UNIX;
  acceptor.assign(Protocol(family, 0), listener.release());
}

Server::~Server() {
  for (const auto& [uid, of_user] : sessions) {
    for (const auto& session : of_user) session->abandon();
  }
}

void Server::accept() {
  acceptor.async_accept([weak = weak_from_this()](const Problem& problem, Socket socket) {
    const auto self = weak.lock();
    if (!self) return;
    if (problem) {  // Out of descriptors, most likely. Trying again at once would spin.
      self->pause =
          self->loop.after(kAcceptAgainAfter, [server = self.get()] { server->accept(); });
      return;
    }
    self->admit(std::move(socket));
    self->accept();
  });
}

void Server::admit(Socket socket) {
  std::optional<User> peer;
  if (is_local) {
    Result<User> user = peer_of(socket.native_handle());
    if (!user) return;
    peer = *std::move(user);
  }
  const auto session = std::make_shared<Session>(*this, std::move(socket), std::move(peer));
  auto& of_user = sessions[session->uid()];
  of_user.insert(session);
  if (of_user.size() <= kMaxConnectionsPerUser) {
    session->read();
    return;
  }
  session->refuse(
      {.code = ErrorCode::kUnavailable,
       .cause = compose("you have {} connections open, which is the limit", kMaxConnectionsPerUser),
       .remedy = "close some, or use one job with a count in place of many runs"});
}

}  // namespace

Subscription serve_http(EventLoop& loop, Fd listener, HttpHandler handler) {
  const auto server = std::make_shared<Server>(loop, std::move(listener), std::move(handler));
  server->accept();
  return server;
}

}  // namespace heddle
