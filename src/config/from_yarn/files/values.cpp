#include "config/from_yarn/files/values.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace heddle::importer {
namespace {

constexpr Duration kLongestSpan = std::chrono::days(3650);

std::string_view without_plus(std::string_view text) {
  return text.substr(text.starts_with('+') ? 1 : 0);
}

template <class Number>
Read<Number> clamp_and_tell(Read<Number> number, Number least, Number most, Report& report) {
  if (number.value >= least && number.value <= most) return number;
  number.value = std::clamp(number.value, least, most);
  report.differs(number.from, compose("out of heddle's range, so it counts as {}", number.value));
  return number;
}

}  // namespace

std::vector<std::string> trimmed_list(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(text, separator)) {
    if (!trim(piece).empty()) pieces.emplace_back(trim(piece));
  }
  return pieces;
}

std::string_view last_name(std::string_view dotted) { return dotted.substr(dotted.rfind('.') + 1); }

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::string digits = to_lower(without_plus(trim(text)));
  const std::size_t sign = digits.starts_with('-') ? 1 : 0;
  if (digits.compare(sign, 2, "0x") != 0) return parse_number<std::int64_t>(digits);
  digits.erase(sign, 2);
  std::int64_t value = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, problem] = std::from_chars(digits.data(), end, value, 16);
  return problem == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_decimal(std::string_view text) {
  const std::string lowered = to_lower(without_plus(trim(text)));
  std::string_view digits = lowered;
  if (digits.ends_with('f') || digits.ends_with('d')) digits.remove_suffix(1);
  const std::optional<double> value = parse_number<double>(digits);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<Read<std::int64_t>> read_integer(const Given& given, Report& report) {
  if (!given) return std::nullopt;
  if (const auto value = parse_integer(given->value)) {
    return Read<std::int64_t>{*value, given->without_value()};
  }
  report.refuse(*given, quote(given->value) + " is not a whole number",
                "write digits alone, such as 10");
  return std::nullopt;
}

std::optional<Read<double>> read_decimal(const Given& given, Report& report) {
  if (!given) return std::nullopt;
  if (const auto value = parse_decimal(given->value)) {
    return Read<double>{*value, given->without_value()};
  }
  report.refuse(*given, quote(given->value) + " is not a number", "write one such as 2 or 0.5");
  return std::nullopt;
}

std::optional<Read<bool>> read_boolean(const Given& given, Report& report) {
  if (!given) return std::nullopt;
  const std::string word = to_lower(trim(given->value));
  if (word == "true" || word == "false") return Read<bool>{word == "true", given->without_value()};
  report.dropped(*given, quote(given->value) + " is neither true nor false, so the default holds");
  return std::nullopt;
}

Given unless_negative(const Given& given, Report& report) {
  const auto number = read_integer(given, report);
  return number && number->value >= 0 ? given : std::nullopt;
}

Read<double> held_within(Read<double> number, double least, double most, Report& report) {
  return clamp_and_tell(std::move(number), least, most, report);
}

std::optional<Read<std::int64_t>> read_count(const Given& given, Report& report, std::int64_t least,
                                             std::int64_t most) {
  const auto count = read_integer(given, report);
  if (!count) return std::nullopt;
  return clamp_and_tell(*count, least, most, report);
}

std::optional<Read<Duration>> read_span(const Given& given, Duration unit, Report& report,
                                        Duration least) {
  const auto count = read_count(given, report, least / unit, kLongestSpan / unit);
  if (!count) return std::nullopt;
  return Read<Duration>{count->value * unit, count->from};
}

}  // namespace heddle::importer
