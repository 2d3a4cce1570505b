#pragma once

#include <cstddef>
#include <string_view>

#include "base/error.h"
#include "codec/json.h"

namespace heddle {

constexpr std::size_t kDeepestJson = 64;
// A tree takes some 30 times the bytes of small values, so the size of the text is no bound.
constexpr std::size_t kMostJsonValues = 250'000;
// For a listing from a server that the reader has chosen to ask.
constexpr std::size_t kMostJsonValuesInAnswer = 20'000'000;

// Refuses JSON that is too deep or has too many values, in one look that builds nothing.
Result<> check_json_size(std::string_view written, std::size_t most_values);
// As parse_json(), whose limit is kMostJsonValues.
Result<Json> parse_json(std::string_view written, std::size_t most_values);

}  // namespace heddle
