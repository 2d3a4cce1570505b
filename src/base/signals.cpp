#include "base/signals.h"

#include <strings.h>

#include <csignal>
#include <cstring>

namespace heddle {

std::string signal_name(int number) {
  const char* const name = sigabbrev_np(number);
  return name == nullptr ? std::to_string(number) : std::string("SIG") + name;
}

std::optional<int> signal_number(std::string_view name) {
  const std::string given(name);
  for (int number = 1; number < NSIG; ++number) {
    const char* const known = sigabbrev_np(number);
    if (known != nullptr && (strcasecmp(given.c_str(), known) == 0 ||
                             strcasecmp(given.c_str(), signal_name(number).c_str()) == 0)) {
      return number;
    }
  }
  return std::nullopt;
}

}  // namespace heddle
