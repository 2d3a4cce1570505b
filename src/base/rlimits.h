#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace heddle {

// Soft resource limits, by the names of setrlimit(2) in lower case, in bytes or in files.
using Rlimits = std::map<std::string, std::int64_t>;
constexpr std::int64_t kNoRlimit = -1;

// Those that follow a job. The limits on time, memory and processes do not, since a job has keys
// for those, and a login machine often sets them low to keep work away.
constexpr auto kRlimitNames =
    std::to_array<std::string_view>({"core", "fsize", "memlock", "nofile", "stack"});

}  // namespace heddle
