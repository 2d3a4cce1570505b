#pragma once

#include <cstddef>
#include <string_view>

#include "base/error.h"

namespace heddle {

// Refuses TOML that is too deep, or has too many values or too long keys, in one look that builds
// nothing. The error's place is the number of the line. Broken TOML is left for the parser.
Result<> check_toml_size(std::string_view content, std::size_t most_values);

}  // namespace heddle
