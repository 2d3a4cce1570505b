#include "auth/wire/token_text.h"

#include <cctype>

#include "base/base64.h"
#include "base/text.h"
#include "net/tls/certificates.h"
#include "net/tls/openssl.h"

// After the prefix, in base64url: the id and the secret, each after a byte with its length; the
// authority's certificate in DER; and a checksum of all that, the prefix included.

namespace heddle::tls {
namespace {

constexpr std::size_t kChecksumBytes = 4;
constexpr std::size_t kMaxFieldBytes = 255;
constexpr std::size_t kMaxTokenBytes = 4096;

std::string prefix_of(TokenKind kind) {
  return kind == TokenKind::kJoin ? "heddle-join-" : "heddle-user-";
}

Result<std::string> checksum_of(TokenKind kind, const std::string& content) {
  const std::string digits = TRY(fingerprint(prefix_of(kind) + content));
  return from_hex(digits).value().substr(0, kChecksumBytes);
}

std::string take_field(std::string_view& rest) {
  if (rest.empty()) return {};
  const std::string_view field = rest.substr(1, static_cast<unsigned char>(rest.front()));
  rest.remove_prefix(1 + field.size());
  return std::string(field);
}

tl::unexpected<Error> damaged_token() {
  return invalid("the token is cut short or changed", "copy all of it again");
}

}  // namespace

Result<std::string> write_token(const Token& token) {
  ensure(token.id.size() <= kMaxFieldBytes && token.secret.size() <= kMaxFieldBytes,
         "a token's id and secret are short");
  const auto authority = TRY(parse_certificate(token.authority));
  const int length = i2d_X509(authority.get(), nullptr);
  TRY(require(length > 0, "encode a certificate"));
  std::string der(static_cast<std::size_t>(length), '\0');
  unsigned char* end = as_room(der);
  i2d_X509(authority.get(), &end);

  const std::string content = static_cast<char>(token.id.size()) + token.id +
                              static_cast<char>(token.secret.size()) + token.secret + der;
  const std::string checksum = TRY(checksum_of(token.kind, content));
  return prefix_of(token.kind) + to_base64url(content + checksum);
}

Result<Token> read_token(std::string_view text) {
  std::string word(text);
  std::erase_if(word, [](unsigned char letter) { return std::isspace(letter) != 0; });
  Token token;
  if (word.starts_with(prefix_of(TokenKind::kJoin))) token.kind = TokenKind::kJoin;
  if (!word.starts_with(prefix_of(token.kind))) {
    return invalid(
        "this is not a token, which starts with heddle-join- or heddle-user-",
        "`heddle join-token` makes one for an agent, and `heddle token create` for a user");
  }
  if (word.size() > kMaxTokenBytes) return damaged_token();
  const std::string digits = word.substr(prefix_of(token.kind).size());
  const std::string bytes = from_base64url(digits).value_or("");
  // The same bytes have other spellings, which count as changes too.
  if (bytes.size() <= kChecksumBytes || to_base64url(bytes) != digits) return damaged_token();
  const std::string content = bytes.substr(0, bytes.size() - kChecksumBytes);
  const std::string checksum = TRY(checksum_of(token.kind, content));
  if (!bytes.ends_with(checksum)) return damaged_token();

  std::string_view rest = content;
  token.id = take_field(rest);
  token.secret = take_field(rest);
  const unsigned char* der = as_octets(rest);
  const Owned<X509> authority(d2i_X509(nullptr, &der, std::ssize(rest)), X509_free);
  ERR_clear_error();
  if (!authority) return damaged_token();
  token.authority = TRY(certificate_text(authority.get()));
  return token;
}

}  // namespace heddle::tls
