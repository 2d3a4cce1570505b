#pragma once

// The one accept loop, beneath HTTP, Hadoop RPC and an agent's relay.

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "os/event_loop.h"
#include "os/fd.h"

namespace heddle {

// Unix or TCP.
using StreamProtocol = boost::asio::generic::stream_protocol;
using LoopExecutor = boost::asio::io_context::executor_type;
using StreamSocket = boost::asio::basic_stream_socket<StreamProtocol, LoopExecutor>;

// The IP address of an end of a TCP connection. One that maps an IPv4 address is given as that.
std::string address_of(const StreamProtocol::endpoint& end);

class Connection;

// Accepts connections on a listening socket, and owns them until they close. It counts them by
// client: a user of this machine, or another machine. The protocol says who the client is, and how
// much one may have.
class Listener {
 public:
  struct Client {
    std::map<std::uint64_t, std::shared_ptr<Connection>> connections;  // Oldest first.
    std::size_t held_bytes = 0;
  };
  // When make_room() takes the listener to be full.
  struct Capacity {
    std::size_t connections = 0;
    std::size_t files_per_connection = 1;  // It is lower if the process may not open that many.
  };
  // Gets each new socket. It passes a Connection to add(), or drops the socket.
  using Admit = std::function<void(StreamSocket)>;

  Listener(EventLoop& loop, Fd socket, Capacity capacity, Admit admit);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] bool is_unix() const { return is_unix_; }
  [[nodiscard]] std::size_t held_bytes() const { return held_bytes_; }
  [[nodiscard]] std::size_t connections_of(const std::string& client) const;
  // When it is full, the client with the most connections loses its oldest. False if no client has
  // more than the newcomer's `own_connections`.
  bool make_room(std::size_t own_connections);
  void add(const std::shared_ptr<Connection>& connection);

 private:
  friend class Connection;

  void accept();

  EventLoop& loop_;
  Admit admit_;
  boost::asio::basic_socket_acceptor<StreamProtocol, LoopExecutor> acceptor_;
  bool is_unix_ = false;
  std::map<std::string, Client> clients_;
  std::size_t most_connections_ = 0;
  std::size_t connections_ = 0;
  std::size_t held_bytes_ = 0;
  std::uint64_t accepted_ = 0;
  Subscription pause_;
  Subscription alive_ = std::make_shared<bool>();  // Asio may call back after the listener's end.
};

// Owns one accepted socket, its deadline, and its place in the listener's counts. Once it is
// closed it leaves the listener alone, and so it may outlive it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Listener& listener, StreamSocket socket, std::string client);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  virtual void start() = 0;
  virtual void close();

 protected:
  [[nodiscard]] bool is_open() const { return socket_.is_open(); }
  // From now on, unless it is called again or the deadline is lifted.
  void close_after(Duration limit);
  void lift_deadline() { deadline_.reset(); }
  // Says how much this connection makes us hold. Returns what all its client's do together.
  std::size_t hold(std::size_t bytes);

  EventLoop& loop() { return listener_.loop_; }
  StreamSocket& socket() { return socket_; }
  [[nodiscard]] const Listener& listener() const { return listener_; }
  [[nodiscard]] const std::string& client_name() const { return client_; }
  [[nodiscard]] const Listener::Client& client() const { return listener_.clients_.at(client_); }
  [[nodiscard]] std::size_t held_bytes() const { return held_bytes_; }

 private:
  friend class Listener;

  Listener& listener_;
  StreamSocket socket_;
  std::string client_;
  std::uint64_t serial_;
  std::size_t held_bytes_ = 0;
  Subscription deadline_;
};

}  // namespace heddle
