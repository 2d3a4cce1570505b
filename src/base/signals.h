#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace heddle {

// A shell reports a death by signal N as this plus N.
constexpr int kSignalStatusBase = 128;

// "SIGTERM" for 15, or the number itself where there is no name.
std::string signal_name(int number);
// Takes "SIGUSR1" or "usr1".
std::optional<int> signal_number(std::string_view name);

}  // namespace heddle
