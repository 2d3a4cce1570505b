#include "yarn/ipc/tcp.h"

#include <fcntl.h>
#include <netinet/tcp.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include "base/units.h"

namespace heddle::yarn {
namespace {

constexpr Duration kUnfinishedLimit = std::chrono::seconds(60);
constexpr std::size_t kMostConnectionsPerClient = 1024;
constexpr std::size_t kMostConnections = 16'384;
constexpr std::size_t kMostHeldPerClient = 64 * kMiB;
constexpr std::size_t kAlwaysHeld = 64 * kKiB;  // So that a heartbeat is never turned away.
constexpr int kProbeAfterS = 60;

// A machine that dies says no goodbye.
void probe_when_idle(int socket) {
  const int on = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  ::setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &kProbeAfterS, sizeof kProbeAfterS);
}

}  // namespace

void connect_to(const std::shared_ptr<Tcp::socket>& socket, const std::string& host,
                std::uint16_t port, const Completion& done) {
  const auto on_connected = [socket, done](const Problem& problem, const auto&... /*endpoint*/) {
    Problem ignored;
    std::ignore = socket->set_option(Tcp::no_delay(true), ignored);
    done(problem, 0);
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
                              done(problem, 0);
                            } else {
                              boost::asio::async_connect(*socket, found, on_connected);
                            }
                          });
}

YarnPort::YarnPort(EventLoop& loop, Fd socket, Make make)
    : make_(std::move(make)),
      listener_(loop, std::move(socket),
                {.connections = kMostConnections, .files_per_connection = 4},
                std::bind_front(&YarnPort::admit, this)) {}

void YarnPort::admit(StreamSocket socket) {
  Problem gone;
  const auto from = socket.remote_endpoint(gone);
  if (gone) return;
  const int number = socket.native_handle();
  ::fcntl(number, F_SETFD, FD_CLOEXEC);
  probe_when_idle(number);
  std::ignore = socket.set_option(Tcp::no_delay(true), gone);
  Peer peer = peer_of_connection(number);
  peer.address = address_of(from);
  Arrival arrival{.listener = listener_,
                  .socket = std::move(socket),
                  .peer = peer,
                  .client = peer.uid ? std::to_string(*peer.uid) : peer.address};
  const std::size_t open = listener_.connections_of(arrival.client);
  if (open < kMostConnectionsPerClient && listener_.make_room(open)) listener_.add(make_(arrival));
}

Completion YarnConnection::then(Step next, Step otherwise) {
  return [this, self = shared_from_this(), next = std::move(next),
          otherwise = std::move(otherwise)](const Problem& problem, std::size_t /*bytes*/) {
    if (!is_open()) return;
    if (!problem) {
      next();
    } else if (otherwise) {
      otherwise();
    } else {
      close();
    }
  };
}

void YarnConnection::read(std::size_t length, Step next) {
  std::string().swap(input_);
  boost::asio::async_read(socket(), boost::asio::dynamic_buffer(input_),
                          boost::asio::transfer_exactly(length), then(std::move(next)));
}

// A greeting's length is enough to tell the two routes of logs from a caller at the wrong port.
bool YarnConnection::is_http() const {
  return input_ == "GET /ws" || input_ == "GET /no" || input_ == "OPTIONS";
}

void YarnConnection::read_http_head(Step next) {
  boost::asio::async_read_until(socket(), boost::asio::dynamic_buffer(input_, 64 * kKiB),
                                "\r\n\r\n", then(std::move(next)));
}

void YarnConnection::write(std::string output, Step next) {
  output_ = std::move(output);
  boost::asio::async_write(socket(), boost::asio::buffer(output_),
                           then([this, next = std::move(next)] {
                             std::string().swap(output_);
                             next();
                           }));
}

void YarnConnection::say_last(std::string output) {
  limit_time();
  write(std::move(output), [this] {
    ::shutdown(socket().native_handle(), SHUT_WR);
    discard_input();
  });
}

void YarnConnection::discard_input() {
  output_.resize(4 * kKiB);
  boost::asio::async_read(socket(), boost::asio::buffer(output_),
                          then([this] { discard_input(); }));
}

void YarnConnection::limit_time() { close_after(kUnfinishedLimit); }

bool YarnConnection::try_hold(std::size_t bytes) {
  return hold(bytes) <= kMostHeldPerClient || bytes <= kAlwaysHeld;
}

}  // namespace heddle::yarn
