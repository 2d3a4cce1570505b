#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "net/http/http.h"
#include "net/tls/channel.h"
#include "os/fd.h"

namespace heddle {

// HTTP/1.1 over one socket, which may still be connecting.
class HttpConnection {
 public:
  explicit HttpConnection(Fd socket);
  // The token is sent only once `channel` is established, and so trusts the server.
  HttpConnection(Fd socket, tls::Channel channel, std::string host, std::string token);
  ~HttpConnection();

  [[nodiscard]] const std::string& host() const { return host_; }

  // For waiting on several handshakes at once: advance() does what can be done without waiting.
  [[nodiscard]] pollfd awaited() const;
  Result<> advance();
  [[nodiscard]] bool is_established() const;

  // Between requests: whether the server has hung up, as it does after a long silence.
  [[nodiscard]] bool is_closed() const;
  // The request leaves during receive(): the server may answer and close before reading it all.
  Result<> send(std::string_view method, std::string_view target, std::string_view body);
  // Nothing if no byte moves for `silence_limit`. It may then be called again.
  Result<std::optional<HttpResponse>> receive(std::optional<Duration> silence_limit);

 private:
  struct Parser;

  Fd socket_;
  std::optional<tls::Channel> channel_;
  std::string host_ = "localhost";
  std::string token_;
  std::string outgoing_;  // As it goes over the wire.
  std::size_t sent_ = 0;
  std::string incoming_;  // In the clear.
  std::unique_ptr<Parser> parser_;
};

}  // namespace heddle
