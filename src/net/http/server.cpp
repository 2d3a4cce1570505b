#include "net/http/server.h"

#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <cstring>

#include "base/text.h"
#include "net/http/session.h"
#include "os/identity.h"

namespace heddle {
namespace {

constexpr Duration kAcceptAgainAfter{100};
constexpr int kAcceptedAtOnce = 64;
// So that nobody takes all the daemon's descriptors. Loopback counts as one user.
constexpr std::size_t kMaxConnectionsPerUser = 2048;
constexpr std::size_t kMaxConnectionsPerHost = 1024;
constexpr std::size_t kMaxConnectionsFromAfar = 4096;
// Over TCP it takes a while to be told of the limit. Those beyond these are just closed.
constexpr std::size_t kMaxBeingRefused = 64;

class HttpServer : public std::enable_shared_from_this<HttpServer> {
 public:
  HttpServer(EventLoop& loop, Fd listener, tls::Context tls, HttpHandler handler,
             Audience audience);
  ~HttpServer();

  void accept();

 private:
  Result<HttpPeer> identify(StreamSocket& socket);
  void admit(StreamSocket socket);
  bool make_room(std::size_t own_connections);

  HttpService service_;
  boost::asio::basic_socket_acceptor<StreamProtocol, LoopExecutor> acceptor_;
  tls::Context tls_;
  Audience audience_;
  bool is_local_ = false;
  std::size_t most_from_afar_ = kMaxConnectionsFromAfar;
  std::uint64_t accepted_ = 0;
  Subscription pause_;
};

boost::asio::ip::address address_of(const StreamProtocol::endpoint& generic) {
  boost::asio::ip::tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), generic.data(), std::min(generic.size(), endpoint.capacity()));
  auto address = endpoint.address();
  if (address.is_v4() || !address.to_v6().is_v4_mapped()) return address;
  return boost::asio::ip::make_address_v4(boost::asio::ip::v4_mapped, address.to_v6());
}

HttpServer::HttpServer(EventLoop& loop, Fd listener, tls::Context tls, HttpHandler handler,
                       Audience audience)
    : service_{.loop = loop, .handler = std::move(handler)},
      acceptor_(loop.context()),
      tls_(std::move(tls)),
      audience_(audience) {
  int family = 0;
  socklen_t length = sizeof family;
  ::getsockopt(listener.get(), SOL_SOCKET, SO_DOMAIN, &family, &length);
  is_local_ = family == AF_UNIX;
  acceptor_.assign(StreamProtocol(family, 0), listener.release());
  acceptor_.non_blocking(true);
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  most_from_afar_ = std::min<std::size_t>(most_from_afar_, files.rlim_cur / 2);
}

// NOLINTNEXTLINE(bugprone-exception-escape): close() looks up only a client that is there.
HttpServer::~HttpServer() {
  while (!service_.clients.empty()) {
    service_.clients.begin()->second.sessions.begin()->second->close();
  }
}

void HttpServer::accept() {
  acceptor_.async_accept([weak = weak_from_this()](const boost::system::error_code& problem,
                                                   StreamSocket socket) {
    const auto self = weak.lock();
    if (!self) return;
    if (problem) {  // Out of descriptors, most likely. Trying again at once would spin.
      self->pause_ =
          self->service_.loop.after(kAcceptAgainAfter, [server = self.get()] { server->accept(); });
      return;
    }
    self->admit(std::move(socket));
    // While the loop is busy, one for each of its turns would leave a newcomer behind a flood.
    for (int more = 0; more < kAcceptedAtOnce; ++more) {
      boost::system::error_code none_waits;
      StreamSocket next = self->acceptor_.accept(none_waits);
      if (none_waits) break;
      self->admit(std::move(next));
    }
    self->accept();
  });
}

Result<HttpPeer> HttpServer::identify(StreamSocket& socket) {
  HttpPeer peer{.serial = ++accepted_};
  if (is_local_) {
    peer.user = TRY(peer_of(socket.native_handle()));
    peer.client = std::to_string(peer.user->uid);
    return peer;
  }
  boost::system::error_code problem;
  const auto endpoint = socket.remote_endpoint(problem);
  if (problem) return fail({.code = ErrorCode::kSystem, .cause = problem.message()});
  std::ignore = socket.set_option(boost::asio::ip::tcp::no_delay(true), problem);
  peer.host = address_of(endpoint).to_string();
  if (tls_) {
    peer.client = peer.host;
    peer.tls = TRY(tls::Channel::accept(tls_));
    return peer;
  }
  peer.is_public = audience_ == Audience::kPublic ||
                   address_of(socket.local_endpoint(problem)).to_string() != "127.0.0.1";
  if (peer.is_public) peer.client = peer.host;
  return peer;
}

// When the server is full, the host with the most connections loses its oldest.
bool HttpServer::make_room(std::size_t own_connections) {
  if (service_.connections < most_from_afar_) return true;
  const auto largest = std::ranges::max_element(
      service_.clients, {}, [](const auto& client) { return client.second.sessions.size(); });
  if (largest->second.sessions.size() <= own_connections) return false;
  largest->second.sessions.begin()->second->close();
  return true;
}

void HttpServer::admit(StreamSocket socket) {
  Result<HttpPeer> peer = identify(socket);
  if (!peer) return;
  const auto client = service_.clients.find(peer->client);
  const std::size_t open = client == service_.clients.end() ? 0 : client->second.sessions.size();
  const bool is_from_afar = tls_ || peer->is_public;
  const std::size_t most = is_from_afar ? kMaxConnectionsPerHost : kMaxConnectionsPerUser;
  if (open >= most + kMaxBeingRefused || (is_from_afar && !make_room(open))) return;
  std::optional<Error> refusal;
  if (open >= most) {
    refusal = Error{.code = ErrorCode::kUnavailable,
                    .cause = compose("you have {} connections open, which is the limit", most),
                    .remedy = "close some, or use one job with a count in place of many runs"};
  }
  std::make_shared<HttpSession>(service_, std::move(socket), *std::move(peer))
      ->start(std::move(refusal));
}

Subscription start_server(EventLoop& loop, Fd listener, tls::Context tls, HttpHandler handler,
                          Audience audience) {
  const auto server = std::make_shared<HttpServer>(loop, std::move(listener), std::move(tls),
                                                   std::move(handler), audience);
  server->accept();
  return server;
}

}  // namespace

Subscription serve_http(EventLoop& loop, Fd listener, HttpHandler handler, Audience audience) {
  return start_server(loop, std::move(listener), nullptr, std::move(handler), audience);
}

Result<Subscription> serve_https(EventLoop& loop, Fd listener, const tls::Identity& identity,
                                 HttpHandler handler) {
  tls::Context context = TRY(tls::server_context(identity));
  return start_server(loop, std::move(listener), std::move(context), std::move(handler),
                      Audience::kByAddress);
}

}  // namespace heddle
