#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "yarn/proto/rpc.pb.h"
#include "yarn/rpc.h"
#include "yarn/sasl.h"
#include "yarn/site.h"

namespace heddle::yarn {

constexpr std::size_t kGreetingBytes = 7;

// The Hadoop RPC protocol of one connection, without the socket: who is calling, then their calls.
class Conversation {
 public:
  struct Step {
    std::string output;
    bool hang_up = false;
  };
  using Next = std::function<void(Step)>;

  // `peer_uid` is who the kernel says is calling. The site and the handler must outlive this.
  Conversation(const Site& site, const RpcHandler& handler, std::optional<std::uint32_t> peer_uid)
      : site_(site), handler_(handler), peer_uid_(peer_uid) {}

  Step on_greeting(std::string_view greeting);
  // Calls `next` once, now or later. Give it the next frame only after that.
  void on_frame(std::string_view frame, const Next& next);

  [[nodiscard]] bool knows_caller() const { return caller_.has_value(); }
  // A stranger may make us hold only a little.
  [[nodiscard]] std::size_t longest_frame() const;
  [[nodiscard]] Step refuse_long_frame(std::size_t length) const;

 private:
  Result<> take_frame(std::string_view frame, const Next& next);
  Result<std::string> on_sasl(const pb::Sasl& message);
  Result<> on_context(const pb::ConnectionContext& context);

  const Site& site_;
  const RpcHandler& handler_;
  std::optional<std::uint32_t> peer_uid_;
  std::optional<TokenLogin> login_;
  std::optional<pb::AttemptId> token_attempt_;
  std::optional<decltype(RpcCall::caller)> caller_;
  pb::CallHeader header_;  // Of the latest frame.
};

}  // namespace heddle::yarn
