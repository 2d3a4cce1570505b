#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/locale/utf.hpp>
#include <numeric>

namespace heddle {
namespace {

namespace utf = boost::locale::utf;

constexpr std::uint8_t kNoHexDigit = 16;
constexpr auto kHexValues = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(kNoHexDigit);
  for (std::uint8_t value = 0; value < kNoHexDigit; ++value) {
    values.at(static_cast<unsigned char>("0123456789abcdef"[value])) = value;
    values.at(static_cast<unsigned char>("0123456789ABCDEF"[value])) = value;
  }
  return values;
}();

bool is_control(utf::code_point point) { return point < 0x20 || (point >= 0x7f && point < 0xa0); }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string compose_erased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

bool is_utf8(std::string_view bytes) {
  for (const auto* at = bytes.begin(); at != bytes.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, bytes.end()))) return false;
  }
  return true;
}

std::string to_hex(std::string_view bytes) {
  std::string digits(2 * bytes.size(), '0');
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), digits.data());
  return digits;
}

// A task's binary output passes through here. Boost's unhex branches on each digit, which is slow.
std::optional<std::string> from_hex(std::string_view digits) {
  if (digits.size() % 2 != 0) return std::nullopt;
  std::string bytes(digits.size() / 2, '\0');
  unsigned seen = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const unsigned high = kHexValues[static_cast<unsigned char>(digits[2 * i])];
    const unsigned low = kHexValues[static_cast<unsigned char>(digits[(2 * i) + 1])];
    seen |= high | low;
    bytes[i] = static_cast<char>((high << 4U) | low);
  }
  if (seen >= kNoHexDigit) return std::nullopt;
  return bytes;
}

std::string printable(std::string_view bytes) {
  if (std::ranges::all_of(bytes, kIsPrintableAscii)) return std::string(bytes);
  std::string shown;
  for (const auto* at = bytes.begin(); at != bytes.end();) {
    const auto* const start = at;
    const utf::code_point point = utf::utf_traits<char>::decode(at, bytes.end());
    if (utf::is_valid_codepoint(point) && !is_control(point)) {
      shown.append(start, at);
    } else {
      shown += *start == '\n' ? "\\n" : compose("\\x{:02x}", static_cast<unsigned char>(*start));
      at = start + 1;
    }
  }
  return shown;
}

std::string quote(std::string_view bytes) {
  constexpr std::size_t kLongest = 120;
  return "'" + printable(bytes.substr(0, kLongest)) + (bytes.size() > kLongest ? "...'" : "'");
}

std::string counted(std::int64_t count, std::string_view noun) {
  return compose("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string to_lower(std::string_view text) {
  return boost::algorithm::to_lower_copy(std::string(text), std::locale::classic());
}

std::string to_upper(std::string_view text) {
  return boost::algorithm::to_upper_copy(std::string(text), std::locale::classic());
}

std::vector<std::string_view> split(std::string_view whole, char separator) {
  std::vector<std::string_view> pieces;
  while (!whole.empty()) {
    const std::size_t length = std::min(whole.find(separator), whole.size());
    if (length > 0) pieces.push_back(whole.substr(0, length));
    whole.remove_prefix(std::min(length + 1, whole.size()));
  }
  return pieces;
}

std::optional<std::string_view> nearest(std::string_view word,
                                        const std::vector<std::string_view>& candidates) {
  word = word.substr(0, 64);
  std::optional<std::string_view> best;
  std::size_t least = std::max<std::size_t>(2, word.size() / 3) + 1;
  for (const std::string_view candidate : candidates) {
    std::size_t distance = edit_distance(word, candidate);
    // "mem" for "memory" and "shares" for "cpu_shares" are far by letters, but plain to a reader.
    const bool contains = word.size() >= 3 && (candidate.find(word) != std::string_view::npos ||
                                               word.starts_with(candidate));
    if (contains) distance = std::min<std::size_t>(distance, 2);
    if (distance == 2 && std::ranges::is_permutation(word, candidate)) distance = 1;  // A swap.
    if (distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

}  // namespace heddle
