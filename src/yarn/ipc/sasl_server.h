#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "os/blocking_pool.h"
#include "yarn/ipc/login.h"
#include "yarn/ipc/sasl.h"
#include "yarn/records/site.h"

namespace heddle::yarn {

// Runs a call away from the event loop, and then its report, if the connection is still there.
using Offload = std::function<void(BlockingPool::Call)>;

// Without Kerberos, it is authentication alone.
Protections protection_of(const Site& site);

tl::unexpected<Error> refuse_simple_login();

class TicketLogin;

// The SASL messages that open a connection: our offers, and the login that the client picks.
class SaslServer {
 public:
  struct Proof {
    Login login;
    std::optional<pb::ApplicationAttemptIdProto> attempt;  // Whose token it was, if a master's.
    std::shared_ptr<SecurityLayer> layer;                  // Null if nothing is to be wrapped.
  };
  using Answer = std::optional<pb::RpcSaslProto>;
  using Done = std::function<void(const Result<Answer>&)>;

  // The site must outlive it.
  SaslServer(const Site& site, UserTokenKinds token_kinds, Offload offload)
      : site_(site), token_kinds_(std::move(token_kinds)), offload_(std::move(offload)) {}

  // Calls `done` once, now or later. Give it the next message only after that.
  void take(const pb::RpcSaslProto& message, const Done& done);

  [[nodiscard]] const std::optional<Proof>& proof() const { return proof_; }
  // Refuses if the login was by a user's token that has since expired or been cancelled.
  [[nodiscard]] Result<> check_token_holds() const;

 private:
  Result<Answer> offer();
  Result<Answer> log_in_by_token(TokenLogin login, std::string_view response);
  void step_by_ticket(const std::string& input, const Done& done);
  Result<Answer> answer_to_ticket(const Result<std::string>& challenge);
  [[nodiscard]] const UserTokenKind* kind_of(std::string_view identifier) const;

  const Site& site_;
  UserTokenKinds token_kinds_;
  Offload offload_;
  std::optional<TokenLogin> by_token_;  // From the offers until the client has picked one.
  std::shared_ptr<TicketLogin> by_ticket_;
  std::optional<Proof> proof_;
  const UserTokenKind* token_kind_ = nullptr;
  std::string token_identifier_;
};

}  // namespace heddle::yarn
