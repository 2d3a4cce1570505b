// The first line is a caller's principal, and the rest are a site's auth_to_local.

#include "auth/principals/name_rules.h"

#include <algorithm>

#include "auth/principals/principal.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace heddle;
  const std::string_view input(data, size);
  const std::size_t end = std::min(input.find('\n'), size);
  const std::string_view name = input.substr(0, end);
  if (const auto principal = parse_principal(name)) {
    ensure(principal->text() == name, "a principal reads back");
  }
  const auto rules = NameRules::parse({std::string(input.substr(end))}, "EXAMPLE.COM");
  if (!rules) return 0;
  if (const auto user = rules->user_of(name)) {
    ensure(!user->empty() && user->size() <= kLongestPrincipal &&
               user->find_first_of("/@") == std::string::npos,
           "a user's name is a simple one");
  }
  return 0;
}
