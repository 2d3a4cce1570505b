#include "yarn/ipc/tcp.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/connect.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include "base/units.h"
#include "net/socket_owner.h"

namespace heddle::yarn {
namespace {

constexpr Duration kUnfinishedLimit = std::chrono::seconds(60);
constexpr Duration kAcceptPause{100};
constexpr int kAcceptedAtOnce = 64;
constexpr std::size_t kMostConnectionsPerClient = 1024;
constexpr std::size_t kMostConnections = 16'384;
constexpr std::size_t kMostHeldPerClient = 64 * kMiB;
constexpr std::size_t kAlwaysHeld = 64 * kKiB;  // So that a heartbeat is never turned away.
constexpr int kProbeAfterS = 60;

std::string address_text(const boost::asio::ip::address& address) {
  if (address.is_v4() || !address.to_v6().is_v4_mapped()) return address.to_string();
  return boost::asio::ip::make_address_v4(boost::asio::ip::v4_mapped, address.to_v6()).to_string();
}

// A machine that dies says no goodbye.
void probe_when_idle(int socket) {
  const int on = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  ::setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &kProbeAfterS, sizeof kProbeAfterS);
}

}  // namespace

void connect_to(const std::shared_ptr<Tcp::socket>& socket, const std::string& host,
                std::uint16_t port, const std::function<void(const Problem&)>& done) {
  const auto on_connected = [socket, done](const Problem& problem, const auto&... /*endpoint*/) {
    Problem ignored;
    std::ignore = socket->set_option(Tcp::no_delay(true), ignored);
    done(problem);
  };
  Problem is_name;
  const auto address = boost::asio::ip::make_address(host, is_name);
  if (!is_name) {
    socket->async_connect({address, port}, on_connected);
    return;
  }
  const auto resolver = std::make_shared<Tcp::resolver>(socket->get_executor());
  resolver->async_resolve(host, std::to_string(port),
                          [resolver, socket, on_connected, done](
                              const Problem& problem, const Tcp::resolver::results_type& found) {
                            if (problem) {
                              done(problem);
                            } else {
                              boost::asio::async_connect(*socket, found, on_connected);
                            }
                          });
}

Acceptor::Acceptor(EventLoop& loop, Fd listener, Make make)
    : loop_(loop), make_(std::move(make)), acceptor_(loop.context()) {
  int family = 0;
  socklen_t length = sizeof family;
  ::getsockopt(listener.get(), SOL_SOCKET, SO_DOMAIN, &family, &length);
  acceptor_.assign(family == AF_INET6 ? Tcp::v6() : Tcp::v4(), listener.release());
  acceptor_.non_blocking(true);
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  most_ = std::min<std::size_t>(kMostConnections, files.rlim_cur / 4);
}

Acceptor::~Acceptor() {  // NOLINT(bugprone-exception-escape): each client that it seeks is there.
  while (!clients_.empty()) clients_.begin()->second.connections.begin()->second->close();
}

void Acceptor::accept() {
  acceptor_.async_accept([weak = weak_from_this()](const Problem& problem, Tcp::socket socket) {
    const auto self = weak.lock();
    if (!self) return;
    if (problem) {  // Out of descriptors, most likely. Trying again at once would spin.
      self->pause_ = self->loop_.after(kAcceptPause, [same = self.get()] { same->accept(); });
      return;
    }
    self->admit(std::move(socket));
    // While the loop is busy, one for each of its turns would leave a newcomer behind a flood.
    for (int more = 0; more < kAcceptedAtOnce; ++more) {
      Problem none_waits;
      Tcp::socket next = self->acceptor_.accept(none_waits);
      if (none_waits) break;
      self->admit(std::move(next));
    }
    self->accept();
  });
}

// When the port is full, the client with the most connections loses its oldest.
bool Acceptor::make_room(std::size_t own_connections) {
  if (count_ < most_) return true;
  const auto largest = std::ranges::max_element(
      clients_, {}, [](const auto& client) { return client.second.connections.size(); });
  if (largest->second.connections.size() <= own_connections) return false;
  largest->second.connections.begin()->second->close();
  return true;
}

void Acceptor::admit(Tcp::socket socket) {
  Problem gone;
  const Tcp::endpoint from = socket.remote_endpoint(gone);
  if (gone) return;
  const int number = socket.native_handle();
  ::fcntl(number, F_SETFD, FD_CLOEXEC);
  probe_when_idle(number);
  std::ignore = socket.set_option(Tcp::no_delay(true), gone);
  const Peer peer{.uid = owner_of_loopback_peer(number), .address = address_text(from.address())};
  const std::string client = peer.uid ? std::to_string(*peer.uid) : peer.address;
  const auto known = clients_.find(client);
  const std::size_t open = known == clients_.end() ? 0 : known->second.connections.size();
  if (open >= kMostConnectionsPerClient || !make_room(open)) return;
  const auto connection = make_({.acceptor = *this,
                                 .socket = std::move(socket),
                                 .peer = peer,
                                 .client = client,
                                 .serial = ++accepted_});
  clients_[client].connections[accepted_] = connection;
  ++count_;
  connection->start();
}

Connection::Connection(Acceptor::Arrival arrival)
    : acceptor_(arrival.acceptor),
      socket_(std::move(arrival.socket)),
      client_(std::move(arrival.client)),
      serial_(arrival.serial) {}

void Connection::close() {
  if (!is_open()) return;
  const auto self = shared_from_this();
  hold(0);
  Problem ignored;
  std::ignore = socket_.close(ignored);
  deadline_.reset();
  --acceptor_.count_;
  const auto share = acceptor_.clients_.find(client_);
  share->second.connections.erase(serial_);
  if (share->second.connections.empty()) acceptor_.clients_.erase(share);
}

std::function<void(const Problem&, std::size_t)> Connection::then(Step next, Step otherwise) {
  return [self = shared_from_this(), next = std::move(next), otherwise = std::move(otherwise)](
             const Problem& problem, std::size_t /*bytes*/) {
    if (!self->is_open()) return;
    if (!problem) {
      next();
    } else if (otherwise) {
      otherwise();
    } else {
      self->close();
    }
  };
}

void Connection::read(std::size_t length, Step next) {
  std::string().swap(input_);
  boost::asio::async_read(socket_, boost::asio::dynamic_buffer(input_),
                          boost::asio::transfer_exactly(length), then(std::move(next)));
}

void Connection::write(std::string output, Step next) {
  output_ = std::move(output);
  boost::asio::async_write(socket_, boost::asio::buffer(output_),
                           then([this, next = std::move(next)] {
                             std::string().swap(output_);
                             next();
                           }));
}

void Connection::say_last(std::string output) {
  limit_time();
  write(std::move(output), [this] {
    ::shutdown(socket_.native_handle(), SHUT_WR);
    discard_input();
  });
}

void Connection::discard_input() {
  output_.resize(4 * kKiB);
  socket_.async_read_some(boost::asio::buffer(output_), then([this] { discard_input(); }));
}

void Connection::limit_time() {
  deadline_ = loop().after(kUnfinishedLimit, [this] { close(); });
}

bool Connection::hold(std::size_t bytes) {
  std::size_t& total = acceptor_.clients_.at(client_).held_bytes;
  total = total - std::exchange(held_bytes_, bytes) + bytes;
  return bytes <= kAlwaysHeld || total <= kMostHeldPerClient;
}

}  // namespace heddle::yarn
