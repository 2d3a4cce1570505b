#include "net/http/server/server.h"

#include <boost/asio/ip/tcp.hpp>

#include "base/text.h"
#include "net/http/awaiting_users.h"
#include "net/http/server/session.h"
#include "os/identity.h"

namespace heddle {
namespace {

// So that nobody takes all the daemon's descriptors. Loopback counts as one user.
constexpr std::size_t kMaxConnectionsPerUser = 2048;
constexpr std::size_t kMaxConnectionsPerHost = 1024;
constexpr std::size_t kMaxConnectionsFromAfar = 4096;
// Over TCP it takes a while to be told of the limit. Those beyond these are just closed.
constexpr std::size_t kMaxBeingRefused = 64;

// The kernel gives only the numbers of a caller on a Unix socket.
HttpHandler naming_peers(EventLoop& loop, UserDirectory& users, HttpHandler handler) {
  return awaiting_users(
      loop, users,
      [&users, handler = std::move(handler)](const HttpRequest& request, const Respond& respond) {
        if (!request.peer) return handler(request, respond);
        const Result<User> peer = users.with_names(*request.peer);
        if (!peer) {
          // If the answer is merely not in yet, this is dropped and the request comes again.
          respond(error_response(peer.error()));
          return Subscription();
        }
        HttpRequest named = request;
        named.peer = *peer;
        return handler(named, respond);
      });
}

// Owns a listener and the handler behind it. It decides who each new connection's client is, and
// whether that client may have one more.
class HttpServer {
 public:
  HttpServer(EventLoop& loop, Fd socket, tls::Context tls, HttpHandler handler, Audience audience)
      : users_(loop),
        service_{.handler = naming_peers(loop, users_, std::move(handler)),
                 .round_robin = RoundRobin(loop)},
        tls_(std::move(tls)),
        audience_(audience),
        listener_(loop, std::move(socket),
                  {.connections = kMaxConnectionsFromAfar, .files_per_connection = 2},
                  std::bind_front(&HttpServer::admit, this)) {}

 private:
  Result<HttpPeer> identify(StreamSocket& socket);
  void admit(StreamSocket socket);

  UserDirectory users_;
  HttpService service_;
  tls::Context tls_;
  Audience audience_;
  Listener listener_;  // Last, so that its sessions close while the rest is still there.
};

Result<HttpPeer> HttpServer::identify(StreamSocket& socket) {
  HttpPeer peer;
  if (listener_.is_unix()) {
    peer.user = TRY(peer_of(socket.native_handle()));
    return peer;
  }
  boost::system::error_code problem;
  const auto endpoint = socket.remote_endpoint(problem);
  if (problem) return fail({.code = ErrorCode::kSystem, .cause = problem.message()});
  std::ignore = socket.set_option(boost::asio::ip::tcp::no_delay(true), problem);
  peer.host = address_of(endpoint);
  if (tls_) {
    peer.tls = TRY(tls::Channel::accept(tls_));
  } else {
    peer.is_public =
        audience_ == Audience::kPublic || address_of(socket.local_endpoint(problem)) != "127.0.0.1";
  }
  return peer;
}

void HttpServer::admit(StreamSocket socket) {
  Result<HttpPeer> peer = identify(socket);
  if (!peer) return;
  const bool is_from_afar = tls_ || peer->is_public;
  std::string client = is_from_afar ? peer->host : "";
  if (peer->user) client = std::to_string(peer->user->uid);
  const std::size_t open = listener_.connections_of(client);
  const std::size_t most = is_from_afar ? kMaxConnectionsPerHost : kMaxConnectionsPerUser;
  if (open >= most + kMaxBeingRefused || (is_from_afar && !listener_.make_room(open))) return;
  if (open >= most) {
    peer->refusal =
        Error{.code = ErrorCode::kUnavailable,
              .cause = compose("you have {} connections open, which is the limit", most),
              .remedy = "close some, or use one job with a count in place of many runs"};
  }
  listener_.add(std::make_shared<HttpSession>(listener_, std::move(socket), std::move(client),
                                              service_, *std::move(peer)));
}

}  // namespace

Subscription serve_http(EventLoop& loop, Fd listener, HttpHandler handler, Audience audience) {
  return std::make_shared<HttpServer>(loop, std::move(listener), nullptr, std::move(handler),
                                      audience);
}

Result<Subscription> serve_https(EventLoop& loop, Fd listener, const tls::Identity& identity,
                                 HttpHandler handler) {
  tls::Context context = TRY(tls::server_context(identity));
  return serve_https(loop, std::move(listener), std::move(context), std::move(handler));
}

Subscription serve_https(EventLoop& loop, Fd listener, tls::Context context, HttpHandler handler) {
  return std::make_shared<HttpServer>(loop, std::move(listener), std::move(context),
                                      std::move(handler), Audience::kByAddress);
}

}  // namespace heddle
