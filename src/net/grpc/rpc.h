#pragma once

// gRPC, with messages as bytes. Its library is loaded on first use.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "os/event_loop.h"

namespace heddle::rpc {

// All in PEM. A client may have no key and certificate.
struct Tls {
  std::string authority;
  std::string key;
  std::string certificate;
  std::string server_name;  // For a client: what the server must be called, if not by its address.
};

// One call, with messages both ways. Dropping it cancels the call, and is safe from inside a
// listener. Listeners are called from the event loop, and never from inside send() or finish().
class Stream {
 public:
  struct Listeners {
    std::function<void(std::string_view)> on_message;
    // The last call. After a clean end it has no error. A server's error arrives whole, with its
    // code, place, cause and remedy. A broken connection is kUnavailable, and a TLS handshake that
    // failed on the server's certificate is kUnauthenticated.
    std::function<void(const Result<>&)> on_end;
  };

  virtual ~Stream() = default;

  // One message is read at a time, so a peer that floods gets no more than its turn.
  virtual void listen(Listeners listeners) = 0;
  // Never blocks. The call ends once a peer has left too much unread.
  virtual void send(std::string message) = 0;
  // For a server: ends the call after what was sent, even if the stream is dropped at once.
  virtual void finish(const Result<>& status) = 0;

  // For a server. The peer has proved that it holds the key, but nobody has checked who signed the
  // certificate. Empty if it showed none.
  [[nodiscard]] virtual std::string peer_certificate() const = 0;
  [[nodiscard]] virtual std::string peer_host() const = 0;  // An IP address, with no brackets.
};

class Server {
 public:
  using Accept = std::function<void(std::string_view method, std::unique_ptr<Stream>)>;

  // `address` is HOST:PORT, and port 0 means any. A port in use gives kConflict. The streams must
  // be dropped before the server is.
  static Result<std::unique_ptr<Server>> open(EventLoop& loop, const std::string& address,
                                              const Tls& tls, Accept accept);
  virtual ~Server() = default;

  [[nodiscard]] virtual std::uint16_t port() const = 0;
};

// A connection of its own to HOST:PORT, made when a call needs it, and never through a proxy.
class Channel {
 public:
  static Result<std::unique_ptr<Channel>> open(const std::string& address,
                                               const std::optional<Tls>& tls);
  virtual ~Channel() = default;

  // A method is written "/package.Service/Name". The stream may outlive the channel.
  virtual std::unique_ptr<Stream> stream(EventLoop& loop, std::string_view method) = 0;
  // One message each way. It blocks, and any thread may call it.
  virtual Result<std::string> call(std::string_view method, std::string_view request,
                                   Duration timeout) = 0;
};

}  // namespace heddle::rpc
