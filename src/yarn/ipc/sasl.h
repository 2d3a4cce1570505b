#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "yarn/proto/records.pb.h"
#include "yarn/proto/rpc.pb.h"
#include "yarn/records/site.h"

struct Gsasl_session;

namespace heddle::yarn {

using SaslSession = std::shared_ptr<Gsasl_session>;

// The server's side of one DIGEST-MD5 exchange, in which a client proves that it holds a token.
class TokenLogin {
 public:
  // The site must outlive it.
  static Result<TokenLogin> begin(const Site& site);

  [[nodiscard]] const std::string& challenge() const { return challenge_; }

  struct Proven {
    std::string identifier;
    std::string server_proof;
  };
  Result<Proven> finish(std::string_view response);

 private:
  SaslSession session_;
  std::string challenge_;
};

// The client's side, in which the server proves that it knows the token's key too.
class TokenProof {
 public:
  static Result<TokenProof> begin(const pb::TokenProto& token,
                                  const pb::RpcSaslProto::SaslAuth& offer);

  [[nodiscard]] const std::string& response() const { return response_; }
  Result<> check_server(std::string_view server_proof);

 private:
  SaslSession session_;
  std::string response_;
};

}  // namespace heddle::yarn
