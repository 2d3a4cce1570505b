#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "config/from_yarn/report.h"

// Values as Java and Hadoop read them.
namespace heddle::importer {

// What heddle's keys take for a weight or a factor.
constexpr double kLeastFactor = 1e-6;
constexpr double kMostFactor = 1e9;

// Trimmed, with empty pieces left out.
std::vector<std::string> trimmed_list(std::string_view text, char separator = ',');
// "b" of "a.b".
std::string_view last_name(std::string_view dotted);

std::optional<std::int64_t> parse_integer(std::string_view text);
// Finite ones only.
std::optional<double> parse_decimal(std::string_view text);

// Each gives nothing for a setting that is absent, or that it has reported as malformed.
std::optional<Read<std::int64_t>> read_integer(const Given& given, Report& report);
std::optional<Read<double>> read_decimal(const Given& given, Report& report);
std::optional<Read<bool>> read_boolean(const Given& given, Report& report);
// For a whole number that YARN takes as unset if it is negative.
Given unless_negative(const Given& given, Report& report);
// These hold the value to what heddle's keys take, and report if that changes it.
Read<double> held_within(Read<double> number, double least, double most, Report& report);
std::optional<Read<std::int64_t>> read_count(const Given& given, Report& report,
                                             std::int64_t least = 0,
                                             std::int64_t most = 1'000'000'000);
std::optional<Read<Duration>> read_span(const Given& given, Duration unit, Report& report,
                                        Duration least = Duration::zero());

template <class T>
T value_or(const std::optional<Read<T>>& read, const T& otherwise) {
  return read ? read->value : otherwise;
}

template <class T>
std::optional<T> either(std::optional<T> first, const std::optional<T>& second) {
  if (first) return first;
  return second;
}

}  // namespace heddle::importer
