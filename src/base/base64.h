#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace heddle {

// RFC 4648's standard alphabet, with padding. White space is an error.
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

// The alphabet that is safe in URLs, without padding. The reader also takes the standard form.
std::string to_base64url(std::string_view bytes);
std::optional<std::string> from_base64url(std::string text);

}  // namespace heddle
