#include "yarn/rpc_server.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <boost/endian/conversion.hpp>
#include <map>
#include <set>

#include "os/socket_owner.h"
#include "yarn/conversation.h"
#include "yarn/frames.h"

namespace heddle::yarn {
namespace {

using Tcp = boost::asio::ip::tcp;
using Problem = boost::system::error_code;

// A connection between calls is never closed: that would stall its client.
constexpr Duration kUnfinishedLimit = std::chrono::seconds(60);
constexpr Duration kAcceptPause{100};
constexpr std::size_t kMostConnectionsPerUser = 1024;

class Connection;
using Connections = std::set<std::shared_ptr<Connection>>;

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(EventLoop& loop, Connections& siblings, Tcp::socket socket, Conversation conversation)
      : loop_(loop),
        siblings_(siblings),
        socket_(std::move(socket)),
        conversation_(std::move(conversation)) {}

  void start() {
    limit_time();
    read(kGreetingBytes, [this] { carry_out(conversation_.on_greeting(buffer_)); });
  }

  // Operations under way then end without touching the server.
  void abandon() {
    Problem ignored;
    std::ignore = socket_.close(ignored);
    deadline_.reset();
  }

 private:
  std::function<void(const Problem&, std::size_t)> then(std::function<void()> next) {
    return [self = shared_from_this(), next = std::move(next)](const Problem& problem,
                                                               std::size_t /*bytes*/) {
      if (!self->socket_.is_open()) return;
      if (problem) {
        self->close();
      } else {
        next();
      }
    };
  }

  void close() {
    const auto self = shared_from_this();
    abandon();
    siblings_.erase(self);
  }

  void limit_time() {
    deadline_ = loop_.after(kUnfinishedLimit, [this] { close(); });
  }

  // The buffer grows as bytes come, so a length alone costs nothing.
  void read(std::size_t length, std::function<void()> next) {
    std::string().swap(buffer_);
    boost::asio::async_read(socket_, boost::asio::dynamic_buffer(buffer_),
                            boost::asio::transfer_exactly(length), then(std::move(next)));
  }

  void read_frame() {
    if (conversation_.knows_caller()) deadline_.reset();
    read(kLengthBytes, [this] {
      const std::size_t length =
          boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(buffer_.data()));
      if (!deadline_) limit_time();
      if (length > conversation_.longest_frame()) {
        carry_out(conversation_.refuse_long_frame(length));
        return;
      }
      read(length, [this] {
        conversation_.on_frame(buffer_, [weak = weak_from_this()](Conversation::Step step) {
          if (const auto self = weak.lock()) self->carry_out(std::move(step));
        });
      });
    });
  }

  void carry_out(Conversation::Step step) {
    output_ = std::move(step.output);
    boost::asio::async_write(socket_, boost::asio::buffer(output_),
                             then([this, hang_up = step.hang_up] {
                               if (hang_up) {
                                 close();
                               } else {
                                 read_frame();
                               }
                             }));
  }

  EventLoop& loop_;
  Connections& siblings_;
  Tcp::socket socket_;
  Conversation conversation_;
  std::string buffer_;
  std::string output_;
  Subscription deadline_;
};

class RpcServer : public std::enable_shared_from_this<RpcServer> {
 public:
  RpcServer(EventLoop& loop, Fd listener, const Site& site, RpcHandler handler)
      : loop_(loop),
        site_(site),
        handler_(std::move(handler)),
        acceptor_(loop.context(), Tcp::v4(), listener.release()) {}

  ~RpcServer() {
    for (const auto& [uid, of_user] : connections_) {
      for (const auto& connection : of_user) connection->abandon();
    }
  }

  void accept() {
    acceptor_.async_accept([weak = weak_from_this()](const Problem& problem, Tcp::socket socket) {
      const auto self = weak.lock();
      if (self && problem) {
        self->pause_ = self->loop_.after(kAcceptPause, [server = self.get()] { server->accept(); });
      }
      if (self && !problem) self->admit(std::move(socket));
    });
  }

 private:
  void admit(Tcp::socket socket) {
    const std::optional<std::uint32_t> uid = owner_of_loopback_peer(socket.native_handle());
    if (Connections& of_user = connections_[uid]; of_user.size() < kMostConnectionsPerUser) {
      const auto connection = std::make_shared<Connection>(loop_, of_user, std::move(socket),
                                                           Conversation(site_, handler_, uid));
      of_user.insert(connection);
      connection->start();
    }
    accept();
  }

  EventLoop& loop_;
  const Site& site_;
  RpcHandler handler_;
  Tcp::acceptor acceptor_;
  Subscription pause_;
  std::map<std::optional<std::uint32_t>, Connections> connections_;
};

}  // namespace

Subscription serve_rpc(EventLoop& loop, Fd listener, const Site& site, RpcHandler handler) {
  auto server = std::make_shared<RpcServer>(loop, std::move(listener), site, std::move(handler));
  server->accept();
  return server;
}

}  // namespace heddle::yarn
