#pragma once

// gRPC's streams on an event loop, with messages as bytes, and its channels. gRPC starts with the
// first server or channel. Its own headers are slow to compile, so only sources include them.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "os/event_loop.h"

namespace grpc {
class Channel;
class ClientContext;
class Status;
}  // namespace grpc

namespace heddle::rpc {

// The cause when a stub's call ends well, but with no message that the stub can read.
constexpr std::string_view kNoAnswer = "it ended the call without an answer";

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
};

// A call that has reached a server.
struct IncomingCall {
  std::string method;
  std::string peer_host;  // An IP address, with no brackets.
  // The peer has proved that it holds the key, but nobody has checked who signed the certificate.
  // Empty if it showed none.
  std::string peer_certificate;
  std::shared_ptr<Stream> stream;
};

// Serves every method on one port, over TLS, until it is dropped.
class Server {
 public:
  using Accept = std::function<void(IncomingCall)>;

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
  Channel(std::string address, const std::optional<Tls>& tls);

  // A method is written "/package.Service/Name". The stream may outlive the channel.
  [[nodiscard]] std::shared_ptr<Stream> stream(EventLoop& loop, std::string_view method) const;

  // What a generated stub is made from.
  [[nodiscard]] const std::shared_ptr<grpc::Channel>& for_stubs() const { return channel_; }
  // Gives `invoke` the context for one blocking call of such a stub. Any thread may call it.
  Result<> call(Duration timeout,
                const std::function<grpc::Status(grpc::ClientContext*)>& invoke) const;

 private:
  std::string address_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace heddle::rpc
