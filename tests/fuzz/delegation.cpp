#include "base/base64.h"
#include "yarn/delegation/delegation_tokens.h"
#include "yarn/delegation/renewer_process.h"
#include "yarn/records/credentials.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace heddle;
  const std::string bytes(data, size);
  std::ignore = yarn::parse_delegation_identifier(bytes);
  ensure(yarn::parse_chore_result(bytes).cause.find('\n') == std::string::npos, "it is one line");
  for (const std::string& written : {bytes, to_base64url(bytes)}) {
    const auto token = yarn::parse_token_text(written);
    if (!token) continue;
    const std::string text = yarn::token_text(*token);
    ensure(text.find_first_of(" \n") == std::string::npos, "it is one word");
    ensure(yarn::token_text(yarn::parse_token_text(text).value()) == text, "it reads back");
  }
  return 0;
}
