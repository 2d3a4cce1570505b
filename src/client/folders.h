#pragma once

// Where a daemon and its clients on one machine find each other.

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle {

constexpr std::string_view kSocketName = "heddle.sock";

// `dir` is that of --dir; without it, HEDDLE_DIR, and else this user's default. A client with no
// daemon of its own running looks for the machine's.
Result<std::string> daemon_folder(const std::optional<std::string>& dir);
Result<std::string> client_folder(const std::optional<std::string>& dir);

}  // namespace heddle
