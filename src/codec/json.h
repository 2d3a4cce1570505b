#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle {

using Json = nlohmann::json;

Result<Json> parse_json(std::string_view written);
std::string write_json(const Json& value, int indent = -1);

// JSON strings hold only Unicode, but arguments, paths and output are bytes. They travel as a
// string where they are UTF-8, and otherwise as {"hex": "..."}.
Json bytes_to_json(std::string_view bytes);
std::optional<std::string> bytes_from_json(const Json& value);

Json error_to_json(const Error& error);
Error error_from_json(const Json& value);

}  // namespace heddle
