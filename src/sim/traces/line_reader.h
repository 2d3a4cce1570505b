#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle::sim {

// Calls `take` with each line of a plain or gzipped file that is not blank, without its line
// end. Its error ends the reading; the cause is to follow the words "line 7".
Result<> read_lines(const std::string& path, const std::function<Result<>(std::string_view)>& take);

}  // namespace heddle::sim
