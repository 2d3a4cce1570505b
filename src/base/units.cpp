#include "base/units.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <optional>

#include "base/text.h"

namespace heddle {
namespace {

// Both leave room for sums over a million tasks.
constexpr double kLargestSize = 1024.0 * 1024 * kGiB;
constexpr double kLongestMs = 3650.0 * 24 * 3600 * 1000;

constexpr std::string_view kSizeLetters = "kmgt";
constexpr std::string_view kSizeRemedy = "write a size such as 512MiB or 4GiB (KiB, MiB, GiB, TiB)";
constexpr std::string_view kDurationRemedy =
    "write a duration such as 30s or 1h30m (ms, s, m, h, d)";

struct TimeUnit {
  std::string_view name;
  std::int64_t ms;
};
constexpr std::array<TimeUnit, 5> kTimeUnits{
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}};

struct Quantity {
  double number = 0;
  std::string unit;  // In lower case.
};

std::string_view take_while(std::string_view& rest, std::string_view allowed) {
  const std::string_view taken = rest.substr(0, rest.find_first_not_of(allowed));
  rest.remove_prefix(taken.size());
  return taken;
}

// Takes a number and the letters after it off the front of `rest`.
std::optional<Quantity> take_quantity(std::string_view& rest) {
  take_while(rest, " ");
  const auto number = parse_number<double>(take_while(rest, "0123456789."));
  if (!number) return std::nullopt;
  take_while(rest, " ");
  std::string unit;
  for (; !rest.empty() && std::isalpha(static_cast<unsigned char>(rest[0])) != 0;
       rest.remove_prefix(1)) {
    unit += static_cast<char>(std::tolower(rest[0]));
  }
  take_while(rest, " ");
  return Quantity{.number = *number, .unit = unit};
}

tl::unexpected<Error> unreadable(std::string_view written, std::string_view remedy) {
  std::string_view fault = "is not a number with a unit";
  if (written.starts_with('-')) fault = "is negative";
  if (written.find(',') != std::string_view::npos) fault = "has a comma, but decimals take a point";
  return invalid(compose("{} {}", quote(written), fault), std::string(remedy));
}

tl::unexpected<Error> wrong_unit(std::string_view written, std::string_view unit,
                                 std::string_view remedy) {
  return invalid(compose("{} has {} unit", quote(written), unit.empty() ? "no" : "an unknown"),
                 std::string(remedy));
}

}  // namespace

Result<std::int64_t> parse_size(std::string_view written) {
  std::string_view rest = written;
  const auto quantity = take_quantity(rest);
  if (!quantity || !rest.empty()) return unreadable(written, kSizeRemedy);

  double bytes = quantity->number;
  if (const std::string& unit = quantity->unit; unit != "b") {
    const std::size_t power = unit.empty() ? std::string_view::npos : kSizeLetters.find(unit[0]);
    if (power == std::string_view::npos) return wrong_unit(written, unit, kSizeRemedy);
    const std::string suffix = unit.substr(1);
    if (suffix == "b") {
      return invalid(compose("{} could mean powers of 1000 or of 1024", quote(written)),
                     compose("write {}{}iB", quantity->number, "KMGT"[power]));
    }
    if (!suffix.empty() && suffix != "i" && suffix != "ib") {
      return wrong_unit(written, unit, kSizeRemedy);
    }
    bytes = std::ldexp(bytes, 10 * static_cast<int>(power + 1));
  }
  if (bytes > kLargestSize) {
    return invalid(quote(written) + " is too large", "write at most 1024TiB");
  }
  return static_cast<std::int64_t>(std::ceil(bytes));
}

Result<Duration> parse_duration(std::string_view written) {
  if (written == "0") return Duration::zero();
  double ms = 0;
  std::string_view rest = written;
  do {
    const auto quantity = take_quantity(rest);
    if (!quantity) return unreadable(written, kDurationRemedy);
    if (rest.starts_with(',')) return unreadable(written, kDurationRemedy);
    const auto* unit = std::ranges::find(kTimeUnits, quantity->unit, &TimeUnit::name);
    if (unit == kTimeUnits.end()) return wrong_unit(written, quantity->unit, kDurationRemedy);
    ms += quantity->number * static_cast<double>(unit->ms);
  } while (!rest.empty());
  if (ms > kLongestMs) return invalid(quote(written) + " is too long", "write at most 3650d");
  return Duration(std::llround(ms));
}

std::string format_size(std::int64_t bytes) {
  constexpr std::array<std::string_view, 5> kNames{"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kNames.size(); ++unit) amount /= 1024;
  return compose("{} {}", std::round(amount * 100) / 100, kNames.at(unit));
}

std::string format_mib(std::int64_t mib) { return format_size(mib * kMiB); }

std::string format_duration(Duration span) {
  std::string written;
  std::int64_t ms = span.count();
  for (const TimeUnit& unit : kTimeUnits) {
    if (ms >= unit.ms) written += compose("{}{}", ms / unit.ms, unit.name);
    ms %= unit.ms;
  }
  return written.empty() ? "0s" : written;
}

std::string format_cores(std::int64_t millicores) {
  return compose("{} core{}", to_cores(millicores), millicores == 1000 ? "" : "s");
}

}  // namespace heddle
