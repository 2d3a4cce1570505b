#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "yarn/ipc/rpc.h"
#include "yarn/ipc/sasl_server.h"
#include "yarn/proto/rpc.pb.h"
#include "yarn/records/site.h"

namespace heddle::yarn {

constexpr std::size_t kGreetingBytes = 7;
constexpr std::string_view kHello = "hrpc\x09";  // How a client's starts, with the version.
// An agent sends this in its client's place. The connection is then the agent's to the kernel and
// to the network, so only a token can say who is calling.
constexpr std::string_view kRelayedGreeting = "relayed";

// Makes a client throw, whatever it was waiting for, and hang up.
std::string fatal_frame(const Thrown& thrown);

// The Hadoop RPC protocol of one connection, without the socket: who is calling, then their calls.
class IpcConnection {
 public:
  struct Step {
    std::string output;
    bool hang_up = false;
    bool is_of_login = false;
  };
  using Next = std::function<void(Step)>;

  // The site and the handler must outlive this. With no `offload`, on_frame() may block.
  IpcConnection(const Site& site, const RpcHandler& handler, Peer peer, Offload offload = nullptr,
                UserTokenKinds token_kinds = {});

  Step on_greeting(std::string_view greeting);
  // Calls `next` once, now or later. Give it the next frame only after that.
  void on_frame(std::string_view frame, const Next& next);
  // One frame may wrap several. While one waits, call this in place of on_frame().
  [[nodiscard]] bool has_unwrapped_frame() const { return stream_ && stream_->has_frame(); }
  void on_unwrapped_frame(const Next& next);
  // Wraps the output, if that was agreed on. Call it for just the steps that are carried out.
  void protect(Step& step);

  [[nodiscard]] bool knows_caller() const { return caller_.has_value(); }
  [[nodiscard]] bool is_between_calls() const {
    return caller_ && (!stream_ || stream_->is_empty());
  }
  [[nodiscard]] std::size_t held_bytes() const { return stream_ ? stream_->held_bytes() : 0; }
  [[nodiscard]] bool is_with_node() const {
    return caller_ && std::holds_alternative<Peer>(*caller_);
  }
  // A stranger may make us hold only a little.
  [[nodiscard]] std::size_t longest_frame() const;
  [[nodiscard]] Step refuse_long_frame(std::size_t length) const;
  [[nodiscard]] Step refuse_as_busy() const;

 private:
  [[nodiscard]] Step put_off(const Error& why) const;
  [[nodiscard]] std::size_t longest_plain_frame() const;
  Result<> take_unwrapped(const Next& next);
  Result<> take_frame(std::string_view frame, const Next& next);
  void on_sasl(const pb::RpcSaslProto& message, const Next& next);
  Result<> on_context(const pb::IpcConnectionContextProto& context, const Next& next);
  Result<> on_call(std::string_view method_header, std::string_view request, const Next& next);

  const Site& site_;
  const RpcHandler& handler_;
  Peer peer_;
  Offload offload_;
  bool is_relayed_ = false;
  SaslServer sasl_;
  std::optional<WrappedStream> stream_;
  Login login_;
  std::optional<RpcCaller> caller_;
  std::optional<std::string> only_protocol_;  // Who a principal is depends on it.
  pb::RpcRequestHeaderProto header_;          // Of the latest frame.
};

}  // namespace heddle::yarn
