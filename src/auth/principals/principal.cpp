#include "auth/principals/principal.h"

#include <algorithm>

#include "base/text.h"

namespace heddle {
namespace {

bool is_part_of_principal(std::string_view part) {
  return !part.empty() && std::ranges::none_of(part, [](char letter) {
    return (letter >= '\0' && letter < ' ') || letter == '\x7f' || letter == '\\' ||
           letter == '/' || letter == '@';
  });
}

// Takes what follows the last `mark` off `text`. False if that is no part.
bool cut_part(std::string_view& text, char mark, std::string& part) {
  const std::size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return true;
  part = text.substr(at + 1);
  text = text.substr(0, at);
  return is_part_of_principal(part);
}

}  // namespace

std::string Principal::text() const {
  return compose("{}{}{}{}{}", name, host.empty() ? "" : "/", host, realm.empty() ? "" : "@",
                 realm);
}

Principal Principal::on_host(std::string_view machine) const {
  return {.name = name, .host = has_host_pattern() ? to_lower(machine) : host, .realm = realm};
}

Result<Principal> parse_principal(std::string_view text) {
  Principal principal;
  std::string_view rest = text;
  if (text.size() > kLongestPrincipal || !is_utf8(text) || !cut_part(rest, '@', principal.realm) ||
      !cut_part(rest, '/', principal.host) || !is_part_of_principal(rest)) {
    return invalid(quote(text) + " is not a principal that Hadoop knows",
                   "write it as NAME@REALM or NAME/HOST@REALM");
  }
  principal.name = rest;
  return principal;
}

}  // namespace heddle
