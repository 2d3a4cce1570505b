#pragma once

// Logins by token: SASL's DIGEST-MD5, from Cyrus SASL.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "core/model/kerberos_settings.h"
#include "yarn/ipc/wrapped_stream.h"
#include "yarn/proto/records.pb.h"
#include "yarn/proto/rpc.pb.h"

namespace heddle::yarn {

using Protections = std::vector<RpcProtection>;

// For a peer that wants none of these.
Error no_common_protection(const Protections& levels);
tl::unexpected<Error> small_sasl_buffer();

class DigestSession;

// The server's side of one exchange, in which a client proves that it holds a token.
class TokenLogin {
 public:
  static Result<TokenLogin> begin(const Protections& levels);

  [[nodiscard]] const std::string& challenge() const { return challenge_; }

  using FindPassword = std::function<Result<std::string>(std::string_view identifier)>;
  struct Proven {
    std::string identifier;
    std::string server_proof;
    std::shared_ptr<SecurityLayer> layer;  // Null if nothing is to be wrapped.
  };
  Result<Proven> finish(std::string_view response, const FindPassword& find_password);

 private:
  std::shared_ptr<DigestSession> session_;
  std::string challenge_;
};

// The client's side, in which the server proves that it knows the token's key too.
class TokenProof {
 public:
  // Takes the first of the levels that the server offers.
  static Result<TokenProof> begin(const pb::TokenProto& token,
                                  const pb::RpcSaslProto::SaslAuth& offer,
                                  const Protections& levels);

  [[nodiscard]] const std::string& response() const { return response_; }
  // The layer is null if nothing is to be wrapped.
  Result<std::shared_ptr<SecurityLayer>> check_server(std::string_view server_proof);

 private:
  std::shared_ptr<DigestSession> session_;
  std::string response_;
};

}  // namespace heddle::yarn
