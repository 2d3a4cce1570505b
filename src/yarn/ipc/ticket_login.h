#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "auth/kerberos/gss.h"
#include "yarn/ipc/sasl.h"

namespace heddle::yarn {

// The server's side of SASL's GSSAPI mechanism (RFC 4752): a Kerberos login, and then a signed
// exchange in which the client picks a level of protection.
class TicketLogin {
 public:
  TicketLogin(GssAcceptor acceptor, Protections levels)
      : context_(std::move(acceptor)), levels_(std::move(levels)) {}

  // Gives the next challenge, unless it is done.
  Result<std::string> step(std::string_view response);
  [[nodiscard]] bool step_may_block() const { return stage_ == Stage::kAccepting; }
  [[nodiscard]] bool is_done() const { return stage_ == Stage::kDone; }

  // Once it is done. The layer is null if nothing is to be wrapped.
  [[nodiscard]] const std::string& principal() const { return context_.client(); }
  [[nodiscard]] std::shared_ptr<SecurityLayer> layer() const;

 private:
  enum class Stage : std::uint8_t { kAccepting, kAccepted, kOffered, kDone };

  Result<std::string> offer_levels();
  Result<> take_choice(std::string_view choice);

  GssContext context_;
  Protections levels_;
  Stage stage_ = Stage::kAccepting;
  RpcProtection level_ = RpcProtection::kPrivacy;
};

}  // namespace heddle::yarn
