#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace heddle {

// "SIGTERM" for 15, or the number itself where there is no name.
std::string signal_name(int number);
// Takes "SIGUSR1" or "usr1".
std::optional<int> signal_number(std::string_view name);

}  // namespace heddle
