#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle::tls {

enum class TokenKind : std::uint8_t { kJoin, kUser };

// A token carries the cluster's authority, so its holder tells the secret to no other server.
struct Token {
  TokenKind kind = TokenKind::kUser;
  std::string id;
  std::string secret;
  std::string authority;  // Its certificate.
};

// One word that needs no quoting in a shell or a header.
Result<std::string> write_token(const Token& token);
// White space anywhere in it is ignored. One that is cut short or changed is refused as such.
Result<Token> read_token(std::string_view text);

}  // namespace heddle::tls
