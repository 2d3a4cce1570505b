#include "yarn/records/credentials.h"

#include <google/protobuf/io/coded_stream.h>

#include <bit>

#include "base/base64.h"
#include "yarn/records/parse_message.h"

namespace heddle::yarn {
namespace {

constexpr std::string_view kMagic = "HDTS";
// Hadoop's own variable integer: up to 127 is one byte. Otherwise the first byte is this, less the
// number of big-endian bytes that follow.
constexpr unsigned kLongForm = 0x90;

tl::unexpected<Error> damaged() {
  return invalid("the credentials are damaged", "pass a token file as Hadoop writes it");
}

Result<std::string_view> take_bytes(std::string_view& rest, std::size_t length) {
  if (length > rest.size()) return damaged();
  const std::string_view taken = rest.substr(0, length);
  rest.remove_prefix(length);
  return taken;
}

Result<std::size_t> take_count(std::string_view& rest) {
  const unsigned first = static_cast<unsigned char>(TRY(take_bytes(rest, 1))[0]);
  if (first < 0x80) return first;
  if (first >= kLongForm || first < kLongForm - 4) return damaged();  // Negative, or absurd.
  std::size_t count = 0;
  for (const char byte : TRY(take_bytes(rest, kLongForm - first))) {
    count = (count << 8U) | static_cast<unsigned char>(byte);
  }
  return count;
}

Result<std::size_t> take_count_of_entries(std::string_view& rest) {
  constexpr std::size_t kMostEntries = 10'000;
  const std::size_t count = TRY(take_count(rest));
  if (count > kMostEntries) return damaged();
  return count;
}

Result<std::string> take_text(std::string_view& rest) {
  return std::string(TRY(take_bytes(rest, TRY(take_count(rest)))));
}

void put_count(std::string& out, std::size_t count) {
  if (count < 0x80) {
    out += static_cast<char>(count);
    return;
  }
  auto bytes = static_cast<unsigned>((std::bit_width(count) + 7) / 8);
  out += static_cast<char>(kLongForm - bytes);
  while (bytes-- > 0) out += static_cast<char>(count >> (8 * bytes));
}

void put_texts(std::string& out, std::initializer_list<std::string_view> texts) {
  for (const std::string_view text : texts) {
    put_count(out, text.size());
    out += text;
  }
}

Result<pb::TokenProto> take_token(std::string_view& rest) {
  pb::TokenProto token;
  for (std::string* const field : {token.mutable_identifier(), token.mutable_password(),
                                   token.mutable_kind(), token.mutable_service()}) {
    *field = TRY(take_text(rest));
  }
  return token;
}

void put_token(std::string& out, const pb::TokenProto& token) {
  put_texts(out, {token.identifier(), token.password(), token.kind(), token.service()});
}

Result<pb::CredentialsProto> parse_version_0(std::string_view rest) {
  pb::CredentialsProto credentials;
  for (std::size_t left = TRY(take_count_of_entries(rest)); left > 0; --left) {
    pb::CredentialsKVProto& entry = *credentials.add_tokens();
    entry.set_alias(TRY(take_text(rest)));
    *entry.mutable_token() = TRY(take_token(rest));
  }
  for (std::size_t left = TRY(take_count_of_entries(rest)); left > 0; --left) {
    pb::CredentialsKVProto& entry = *credentials.add_secrets();
    for (std::string* const field : {entry.mutable_alias(), entry.mutable_secret()}) {
      *field = TRY(take_text(rest));
    }
  }
  return credentials;
}

Result<pb::CredentialsProto> parse_version_1(std::string_view rest) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(rest.data()),
                                               static_cast<int>(rest.size()));
  std::uint32_t length = 0;
  if (!input.ReadVarint32(&length)) return damaged();
  rest.remove_prefix(static_cast<std::size_t>(input.CurrentPosition()));
  return parse_message<pb::CredentialsProto>(TRY(take_bytes(rest, length)));
}

}  // namespace

Result<pb::CredentialsProto> parse_credentials(std::string_view bytes) {
  if (bytes.empty()) return pb::CredentialsProto();
  if (TRY(take_bytes(bytes, kMagic.size())) != kMagic) return damaged();
  const char version = TRY(take_bytes(bytes, 1))[0];
  if (version == 0) return parse_version_0(bytes);
  if (version == 1) return parse_version_1(bytes);
  return damaged();
}

std::string write_credentials(const pb::CredentialsProto& credentials) {
  std::string out = std::string(kMagic) + '\0';
  put_count(out, static_cast<std::size_t>(credentials.tokens_size()));
  for (const pb::CredentialsKVProto& entry : credentials.tokens()) {
    put_texts(out, {entry.alias()});
    put_token(out, entry.token());
  }
  put_count(out, static_cast<std::size_t>(credentials.secrets_size()));
  for (const pb::CredentialsKVProto& entry : credentials.secrets()) {
    put_texts(out, {entry.alias(), entry.secret()});
  }
  return out;
}

Result<pb::TokenProto> parse_token_text(const std::string& text) {
  const std::string bytes = from_base64url(text).value_or("");
  std::string_view rest = bytes;
  if (Result<pb::TokenProto> token = take_token(rest)) return token;
  return invalid("the token is damaged", "pass it whole, in base64 as Hadoop writes it");
}

std::string token_text(const pb::TokenProto& token) {
  std::string bytes;
  put_token(bytes, token);
  return to_base64url(bytes);
}

}  // namespace heddle::yarn
