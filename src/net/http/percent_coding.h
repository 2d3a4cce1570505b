#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle {

Result<std::string> percent_decode(std::string_view written);
// For a query, in which + is a space.
Result<std::string> form_decode(std::string_view written);

}  // namespace heddle
