#pragma once

// Cells of CSV.

#include <string>
#include <string_view>

namespace heddle {

// A spreadsheet takes it for no formula, and a terminal for no command.
std::string csv_text(std::string_view text);
std::string csv_time(double unix_seconds);

}  // namespace heddle
