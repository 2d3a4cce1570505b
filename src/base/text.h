#pragma once

#include <fmt/core.h>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

std::string compose_erased(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format, with the library compiled once into each program rather than loaded at each start.
template <class... Args>
std::string compose(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  return compose_erased(pattern, fmt::make_format_args(arguments...));
}

// An object, so that an algorithm that is given it needs no call.
inline constexpr auto kIsPrintableAscii = [](char letter) {
  return letter >= ' ' && letter <= '~';
};

bool is_utf8(std::string_view bytes);
std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view digits);

// Escapes control characters and broken UTF-8, so that users' text cannot steer a terminal.
std::string printable(std::string_view bytes);

// printable(), in single quotes and cut short if long: for naming a user's value in a message.
std::string quote(std::string_view bytes);

// "1 task", "2 tasks".
std::string counted(std::int64_t count, std::string_view noun);

// Without blanks and line ends at either side.
std::string_view trim(std::string_view text);
// Of ASCII letters alone.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

// The pieces between separators, empty ones left out.
std::vector<std::string_view> split(std::string_view whole, char separator);

template <class Strings>
std::string join(const Strings& pieces, std::string_view separator) {
  std::string whole;
  std::string_view between;
  for (const auto& piece : pieces) {
    whole.append(between).append(piece);
    between = separator;
  }
  return whole;
}

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string_view> nearest(std::string_view word,
                                        const std::vector<std::string_view>& candidates);

// The whole of `digits` as a number, or nothing.
template <class Number>
std::optional<Number> parse_number(std::string_view digits) {
  Number value{};
  const char* const end = digits.data() + digits.size();
  const auto [stop, problem] = std::from_chars(digits.begin(), end, value);
  if (problem != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace heddle
