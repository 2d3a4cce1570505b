#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "auth/wire/token_text.h"
#include "base/error.h"
#include "base/time.h"
#include "net/tls/certificates.h"
#include "store/store.h"

namespace heddle {

struct TokenRecord {
  std::string id;
  tls::TokenKind kind = tls::TokenKind::kUser;
  std::string user;  // Whom it stands for or, for a join token, who made it.
  Time made;
  std::optional<Time> expires;
  std::vector<std::string> makers;  // The ids of the tokens that led to it, the first one first.

  [[nodiscard]] bool has_expired(Time now) const { return expires && now >= *expires; }
};

// Of live tokens. A user may have so many of each kind.
constexpr std::size_t kMaxTokensPerUser = 100;
constexpr std::size_t kMaxTokens = 4096;

// The secrets that all of a cluster's managers share, kept in the store.
class Keyring {
 public:
  // Makes the authority if the store has none. The store must outlive the keyring.
  static Result<Keyring> open(Store& store, Time now);

  [[nodiscard]] const tls::Identity& authority() const { return authority_; }
  // What is kept under `name`, which is `first_value` if nothing was.
  Result<std::string> secret(std::string_view name, const std::string& first_value);

  // The token's text, which cannot be had again: only a hash is stored. It ends no later than
  // `maker`, the token that was shown to get it. `caller` is for the audit log, here and below.
  Result<std::string> make_token(tls::TokenKind kind, const std::string& user, Time now,
                                 std::optional<Duration> lifetime,
                                 const std::optional<TokenRecord>& maker = {},
                                 const User& caller = {});
  // kUnauthenticated says which it is: wrong, another cluster's, of the other kind, expired or
  // revoked.
  Result<TokenRecord> check_token(tls::TokenKind kind, std::string_view text, Time now);
  // Nothing if it has expired or was revoked.
  Result<std::optional<TokenRecord>> find_live_token(std::string_view id, Time now);
  // Those not revoked, oldest first.
  Result<std::vector<TokenRecord>> list_tokens();
  Result<> revoke_token(std::string_view id, Time now = {}, const User& caller = {});

 private:
  Keyring(Store& store, tls::Identity authority);

  Store* store_;
  tls::Identity authority_;
};

}  // namespace heddle
