#include "api/log_cursor.h"

#include "base/text.h"

namespace heddle {

std::string write_cursor(const LogCursor& cursor) {
  std::string written = std::to_string(cursor.next_serial);
  for (const auto& [serial, offsets] : cursor.open) {
    written += compose("-{}-{}-{}", serial, offsets[0], offsets[1]);
  }
  return written;
}

Result<LogCursor> parse_cursor(std::string_view written) {
  if (written.empty()) return LogCursor{};
  const auto foreign = [&] {
    return fail({.place = "cursor",
                 .cause = quote(written) + " is not a cursor",
                 .remedy = "pass the one from the previous answer, or none to start over"});
  };
  std::vector<std::int64_t> numbers;
  for (const std::string_view digits : split(written, '-')) {
    const auto number = parse_number<std::int64_t>(digits);
    if (!number) return foreign();
    numbers.push_back(*number);
  }
  if (numbers.size() % 3 != 1 || numbers.size() / 3 > LogCursor::kMostOpen) return foreign();
  LogCursor cursor{.next_serial = static_cast<std::uint64_t>(numbers[0])};
  for (std::size_t at = 1; at < numbers.size(); at += 3) {
    cursor.open[static_cast<std::uint64_t>(numbers[at])] = {numbers[at + 1], numbers[at + 2]};
  }
  return cursor;
}

}  // namespace heddle
