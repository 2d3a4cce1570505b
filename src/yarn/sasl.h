#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "model/error.h"
#include "yarn/site.h"

struct Gsasl_session;

namespace heddle::yarn {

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
  Result<std::string> step(std::string_view input, int expected);

  std::shared_ptr<Gsasl_session> session_;
  std::string challenge_;
};

}  // namespace heddle::yarn
