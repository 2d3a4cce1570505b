#pragma once

// What the manager's YARN port and an agent's have in common: connections, and bounds on them.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "os/event_loop.h"
#include "os/fd.h"
#include "yarn/ipc/rpc.h"

namespace heddle::yarn {

using Tcp = boost::asio::ip::tcp;
using Problem = boost::system::error_code;

// Closing the socket may not stop it while it looks a name up, so `done` must check that the
// connection is still wanted.
void connect_to(const std::shared_ptr<Tcp::socket>& socket, const std::string& host,
                std::uint16_t port, const std::function<void(const Problem&)>& done);

class Connection;

// The connections of one user of this machine, or of one other machine.
struct ClientShare {
  std::map<std::uint64_t, std::shared_ptr<Connection>> connections;  // Oldest first.
  std::size_t held_bytes = 0;
};

class Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  struct Arrival {
    Acceptor& acceptor;
    Tcp::socket socket;
    Peer peer;
    std::string client;
    std::uint64_t serial = 0;
  };
  using Make = std::function<std::shared_ptr<Connection>(Arrival)>;

  Acceptor(EventLoop& loop, Fd listener, Make make);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor();

  void accept();

 private:
  friend class Connection;

  void admit(Tcp::socket socket);
  bool make_room(std::size_t own_connections);

  EventLoop& loop_;
  Make make_;
  Tcp::acceptor acceptor_;
  std::map<std::string, ClientShare> clients_;
  std::size_t count_ = 0;
  std::size_t most_ = 0;
  std::uint64_t accepted_ = 0;
  Subscription pause_;
};

// Once it is closed, nothing that it has begun calls back, and it leaves its acceptor alone.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(Acceptor::Arrival arrival);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  virtual void start() = 0;
  virtual void close();

 protected:
  using Step = std::function<void()>;

  [[nodiscard]] bool is_open() const { return socket_.is_open(); }
  // For Asio to call. It takes the next step or, after a problem, the other, which is to close.
  std::function<void(const Problem&, std::size_t)> then(Step next, Step otherwise = nullptr);
  // Replaces the buffer's content. It grows as bytes come, so a length alone costs nothing.
  void read(std::size_t length, Step next);
  void write(std::string output, Step next);
  // Closes only after the peer has, since unread input would turn these words into a reset.
  void say_last(std::string output);
  // From now on, unless it is called again or lifted.
  void limit_time();
  void lift_limit() { deadline_.reset(); }
  // Says how much this connection makes us hold. False if its client's together hold too much.
  bool hold(std::size_t bytes);

  EventLoop& loop() { return acceptor_.loop_; }
  Tcp::socket& socket() { return socket_; }
  [[nodiscard]] const std::string& client() const { return client_; }
  [[nodiscard]] const std::string& input() const { return input_; }

 private:
  void discard_input();

  Acceptor& acceptor_;
  Tcp::socket socket_;
  std::string client_;
  std::uint64_t serial_;
  std::size_t held_bytes_ = 0;
  std::string input_;
  std::string output_;
  Subscription deadline_;
};

}  // namespace heddle::yarn
