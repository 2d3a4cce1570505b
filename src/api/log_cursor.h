#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle {

// How far a reader has come in a job's logs. The client carries it, so the daemon keeps nothing
// for a reader, and a reader goes on across a restart with no byte lost or repeated.
struct LogCursor {
  static constexpr std::size_t kMostOpen = 512;

  std::uint64_t next_serial = 1;  // The first attempt that has not been begun.
  // The attempts begun and not finished, by serial, with the offset in each stream.
  std::map<std::uint64_t, std::array<std::int64_t, 2>> open;

  bool operator==(const LogCursor&) const = default;
};

// Safe in a URL as it is. The empty text is the start.
std::string write_cursor(const LogCursor& cursor);
Result<LogCursor> parse_cursor(std::string_view written);

}  // namespace heddle
