#pragma once

// How the API and the simulator write plain values.

#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/money.h"
#include "base/time.h"
#include "codec/json.h"

namespace heddle {

template <class T, class Convert = std::identity>
Json or_null(const std::optional<T>& value, Convert convert = {}) {
  return value ? Json(std::invoke(convert, *value)) : Json();
}

Json array_of(const auto& items, const auto& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json object_of(const auto& by_name, const auto& convert) {
  Json object = Json::object();
  for (const auto& [name, value] : by_name) object[name] = convert(value);
  return object;
}

// 2 rather than 2.0.
inline Json plain_number(double number) {
  constexpr double kLargestExact = 0x1p53;
  const bool is_whole = number == std::floor(number) && std::abs(number) < kLargestExact;
  return is_whole ? Json(static_cast<std::int64_t>(number)) : Json(number);
}

inline Json plain_seconds(Duration span) { return plain_number(to_seconds(span)); }
inline Json plain_hours(double seconds) {
  return plain_number(std::round(seconds / 3600 * 1e9) / 1e9);
}
inline double unix_seconds(Time time) { return to_seconds(time.time_since_epoch()); }

// In credits.
inline Json money_view(MoneySum amount) { return plain_number(to_credits(amount)); }

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace heddle
