#pragma once

#include <string>
#include <string_view>

#include "codec/display.h"

namespace heddle {

// Whether it is a terminal that understands escape sequences.
bool is_capable_terminal(int descriptor);

// These two are for standard output. They add colour only on such a terminal, and without NO_COLOR.
std::string coloured_state(std::string_view state);
// The table rendered, with its columns STATE and FAILED in colour.
std::string coloured_table(const Table& table);

}  // namespace heddle
