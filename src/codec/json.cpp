#include "codec/json.h"

#include <nlohmann/json.hpp>

#include "base/clip.h"
#include "base/names.h"
#include "base/text.h"
#include "codec/json_limits.h"

namespace heddle {

NAMES_OF(ErrorCode, "invalid", "too_large", "unauthenticated", "forbidden", "not_found", "conflict",
         "no_space", "unavailable", "system");

Result<Json> parse_json(std::string_view written) { return parse_json(written, kMostJsonValues); }

Result<Json> parse_json(std::string_view written, std::size_t most_values) try {
  TRY(check_json_size(written, most_values));
  return Json::parse(written);
} catch (const Json::exception& problem) {
  return invalid("this is not JSON: " + quote(problem.what()), "send one JSON object");
}

std::string write_json(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

Json bytes_to_json(std::string_view bytes) {
  return is_utf8(bytes) ? Json(bytes) : Json{{"hex", to_hex(bytes)}};
}

std::optional<std::string> bytes_from_json(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.size() != 1 || !value.contains("hex") || !value["hex"].is_string()) return std::nullopt;
  return from_hex(value["hex"].get_ref<const std::string&>());
}

Json error_to_json(const Error& error) {
  const Error shown = clipped(error);
  return {{"code", name_of(shown.code)},
          {"place", shown.place},
          {"cause", shown.cause},
          {"remedy", shown.remedy}};
}

Error error_from_json(const Json& value) {
  return {.code = from_name<ErrorCode>(value.value("code", "")).value_or(ErrorCode::kSystem),
          .place = value.value("place", ""),
          .cause = value.value("cause", ""),
          .remedy = value.value("remedy", "")};
}

}  // namespace heddle
