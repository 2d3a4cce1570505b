#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "os/blocking_pool.h"
#include "yarn/ipc/rpc.h"
#include "yarn/ipc/sasl.h"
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
  };
  using Next = std::function<void(Step)>;
  // Runs a call away from the event loop, and then its report, if the connection is still there.
  using Offload = std::function<void(BlockingPool::Call)>;

  // The site and the handler must outlive this. With no `offload`, on_frame() may block.
  IpcConnection(const Site& site, const RpcHandler& handler, Peer peer, Offload offload = nullptr)
      : site_(site), handler_(handler), peer_(std::move(peer)), offload_(std::move(offload)) {}

  Step on_greeting(std::string_view greeting);
  // Calls `next` once, now or later. Give it the next frame only after that.
  void on_frame(std::string_view frame, const Next& next);

  [[nodiscard]] bool knows_caller() const { return caller_.has_value(); }
  [[nodiscard]] bool is_with_node() const {
    return caller_ && std::holds_alternative<Peer>(*caller_);
  }
  // A stranger may make us hold only a little.
  [[nodiscard]] std::size_t longest_frame() const;
  [[nodiscard]] Step refuse_long_frame(std::size_t length) const;
  [[nodiscard]] Step refuse_as_busy() const;

 private:
  [[nodiscard]] Step put_off(const Error& why) const;
  Result<> take_frame(std::string_view frame, const Next& next);
  Result<std::string> on_sasl(const pb::RpcSaslProto& message);
  Result<> on_context(const pb::IpcConnectionContextProto& context, const Next& next);

  const Site& site_;
  const RpcHandler& handler_;
  Peer peer_;
  Offload offload_;
  bool is_relayed_ = false;
  std::optional<TokenLogin> login_;
  std::optional<pb::ApplicationAttemptIdProto> token_attempt_;
  std::optional<decltype(RpcCall::caller)> caller_;
  pb::RpcRequestHeaderProto header_;  // Of the latest frame.
};

}  // namespace heddle::yarn
