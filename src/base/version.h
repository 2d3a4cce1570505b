#pragma once

#include <string_view>

namespace heddle {

constexpr std::string_view kVersion = "0.1.0";

}  // namespace heddle
