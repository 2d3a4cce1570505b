#include "net/listener/listener.h"

#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/ip/tcp.hpp>
#include <cstring>
#include <utility>

namespace heddle {
namespace {

constexpr Duration kAcceptAgainAfter{100};
constexpr int kAcceptedAtOnce = 64;

}  // namespace

std::string address_of(const StreamProtocol::endpoint& end) {
  boost::asio::ip::tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), end.data(), std::min(end.size(), endpoint.capacity()));
  const auto address = endpoint.address();
  if (address.is_v4() || !address.to_v6().is_v4_mapped()) return address.to_string();
  return boost::asio::ip::make_address_v4(boost::asio::ip::v4_mapped, address.to_v6()).to_string();
}

Listener::Listener(EventLoop& loop, Fd socket, Capacity capacity, Admit admit)
    : loop_(loop), admit_(std::move(admit)), acceptor_(loop.context()) {
  int family = 0;
  socklen_t length = sizeof family;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_DOMAIN, &family, &length);
  is_unix_ = family == AF_UNIX;
  acceptor_.assign(StreamProtocol(family, 0), socket.release());
  acceptor_.non_blocking(true);
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  most_connections_ =
      std::min<std::size_t>(capacity.connections, files.rlim_cur / capacity.files_per_connection);
  accept();
}

Listener::~Listener() {  // NOLINT(bugprone-exception-escape): each client that it seeks is there.
  while (!clients_.empty()) clients_.begin()->second.connections.begin()->second->close();
}

void Listener::accept() {
  acceptor_.async_accept([this, alive = std::weak_ptr(alive_)](
                             const boost::system::error_code& problem, StreamSocket socket) {
    if (alive.expired()) return;
    if (problem) {  // Out of descriptors, most likely. Trying again at once would spin.
      pause_ = loop_.after(kAcceptAgainAfter, [this] { accept(); });
      return;
    }
    admit_(std::move(socket));
    // While the loop is busy, one for each of its turns would leave a newcomer behind a flood.
    for (int more = 0; more < kAcceptedAtOnce; ++more) {
      boost::system::error_code none_waits;
      StreamSocket next = acceptor_.accept(none_waits);
      if (none_waits) break;
      admit_(std::move(next));
    }
    accept();
  });
}

std::size_t Listener::connections_of(const std::string& client) const {
  const auto known = clients_.find(client);
  return known == clients_.end() ? 0 : known->second.connections.size();
}

bool Listener::make_room(std::size_t own_connections) {
  if (connections_ < most_connections_) return true;
  const auto largest = std::ranges::max_element(
      clients_, {}, [](const auto& client) { return client.second.connections.size(); });
  if (largest->second.connections.size() <= own_connections) return false;
  largest->second.connections.begin()->second->close();
  return true;
}

void Listener::add(const std::shared_ptr<Connection>& connection) {
  clients_[connection->client_].connections[connection->serial_] = connection;
  ++connections_;
  connection->start();
}

Connection::Connection(Listener& listener, StreamSocket socket, std::string client)
    : listener_(listener),
      socket_(std::move(socket)),
      client_(std::move(client)),
      serial_(++listener.accepted_) {}

void Connection::close() {
  if (!is_open()) return;
  const auto self = shared_from_this();
  boost::system::error_code ignored;
  std::ignore = socket_.close(ignored);
  deadline_.reset();
  hold(0);
  --listener_.connections_;
  const auto own = listener_.clients_.find(client_);
  own->second.connections.erase(serial_);
  if (own->second.connections.empty()) listener_.clients_.erase(own);
}

void Connection::close_after(Duration limit) {
  deadline_ = loop().after(limit, [this] { close(); });
}

std::size_t Connection::hold(std::size_t bytes) {
  const std::size_t before = std::exchange(held_bytes_, bytes);
  listener_.held_bytes_ = listener_.held_bytes_ - before + bytes;
  std::size_t& total = listener_.clients_.at(client_).held_bytes;
  total = total - before + bytes;
  return total;
}

}  // namespace heddle
