#pragma once

// The inside of the HTTP server.

#include <optional>

#include "net/http/server/wire.h"
#include "net/listener/listener.h"
#include "net/tls/channel.h"
#include "os/round_robin.h"

namespace heddle {

// What the sessions of one listener have in common. Once closed, a session leaves it alone.
struct HttpService {
  HttpHandler handler;
  RoundRobin round_robin;
};

struct HttpPeer {
  std::optional<User> user;
  std::string host;
  std::optional<tls::Channel> tls;
  bool is_public = false;
  std::optional<Error> refusal;  // If there is one, that is all the answer it gets.
};

// One HTTP connection, with its buffers and the request at hand. It does a bounded piece of work in
// each of its turns.
class HttpSession final : public Connection {
 public:
  HttpSession(Listener& listener, StreamSocket socket, std::string client, HttpService& service,
              HttpPeer peer);

  void start() override;
  void close() override;

 private:
  enum class Stage : std::uint8_t { kReading, kAnswering, kWriting, kLingering };

  void take_turn();
  void queue_turn();
  void wait_for(StreamSocket::wait_type event);
  void hold_if_large(std::size_t bytes);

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
  HttpPeer peer_;
  Stage stage_ = Stage::kReading;
  std::optional<RequestReader> reader_;
  std::string incoming_;  // In the clear.
  std::string outgoing_;  // As it goes over the wire.
  std::size_t sent_ = 0;
  Subscription pending_;
  bool admitted_ = false;
  bool keep_alive_ = false;
  bool is_head_ = false;
  bool is_refused_ = false;
  bool is_queued_ = false;
  bool awaits_input_ = false;
  bool awaits_room_ = false;
};

}  // namespace heddle
