#pragma once

// The inside of the HTTP server.

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <map>
#include <memory>
#include <optional>

#include "net/http/wire.h"
#include "net/tls/channel.h"
#include "os/round_robin.h"

namespace heddle {

using StreamProtocol = boost::asio::generic::stream_protocol;
using LoopExecutor = boost::asio::io_context::executor_type;
using StreamSocket = boost::asio::basic_stream_socket<StreamProtocol, LoopExecutor>;

class HttpSession;

// Those who share limits and turns: a user of the local socket, or a host.
struct HttpClientShare {
  std::map<std::uint64_t, std::shared_ptr<HttpSession>> sessions;  // Oldest first.
  std::size_t held_bytes = 0;  // In large requests and responses.
};

// What the sessions of one listener have in common. Once closed, a session leaves it alone.
struct HttpService {
  EventLoop& loop;
  HttpHandler handler;
  RoundRobin round_robin{loop};
  std::map<std::string, HttpClientShare> clients;
  std::size_t connections = 0;
  std::size_t held_bytes = 0;
};

struct HttpPeer {
  std::string client;  // Its key in HttpService::clients.
  std::uint64_t serial = 0;
  std::optional<User> user;
  std::string host;
  std::optional<tls::Channel> tls;
  bool is_public = false;
};

// One connection. It does a bounded piece of work in each of its turns.
class HttpSession : public std::enable_shared_from_this<HttpSession> {
 public:
  HttpSession(HttpService& service, StreamSocket socket, HttpPeer peer);

  // With a refusal, that is all the answer it gets.
  void start(std::optional<Error> refusal);
  void close();

 private:
  enum class Stage : std::uint8_t { kReading, kAnswering, kWriting, kLingering };

  void take_turn();
  void queue_turn();
  void wait_for(StreamSocket::wait_type event);
  void close_after(Duration limit);
  void hold(std::size_t bytes);

  bool receive();
  bool send_some();

  void read_request();
  Result<bool> parse();
  Result<> admit_request();
  void drop_unread_answers(std::size_t wanted);
  void handle();
  void watch_for_leaving();
  void refuse(const Error& error);
  void write(const HttpResponse& response);
  void finish_writing();

  HttpService& service_;
  StreamSocket socket_;
  HttpPeer peer_;
  std::optional<Error> refusal_;
  Stage stage_ = Stage::kReading;
  std::optional<RequestReader> reader_;
  std::string incoming_;  // In the clear.
  std::string outgoing_;  // As it goes over the wire.
  std::size_t sent_ = 0;
  std::size_t held_bytes_ = 0;
  Subscription pending_;
  Subscription deadline_;
  bool admitted_ = false;
  bool keep_alive_ = false;
  bool is_head_ = false;
  bool is_refused_ = false;
  bool is_queued_ = false;
  bool awaits_input_ = false;
  bool awaits_room_ = false;
};

}  // namespace heddle
