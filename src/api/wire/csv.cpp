#include "api/wire/csv.h"

#include <cmath>

#include "base/dates.h"
#include "base/text.h"

namespace heddle {

std::string csv_text(std::string_view text) {
  std::string cell = printable(text);
  if (cell.find_first_of("=+-@") == cell.find_first_not_of(' ') && !cell.empty()) {
    cell.insert(0, "'");
  }
  if (cell.find_first_of("\",;") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string csv_time(double unix_seconds) {
  return format_utc(Time(Duration(std::llround(unix_seconds * 1000))));
}

}  // namespace heddle
