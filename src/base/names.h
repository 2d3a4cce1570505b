#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

// Names the values of an enum that users or the store see, in their order.
#define NAMES_OF(Enum, ...)                                                                        \
  constexpr auto names_of(Enum /*tag*/) { return std::to_array<std::string_view>({__VA_ARGS__}); } \
  static_assert(::heddle::Named<Enum>)

namespace heddle {

template <class Enum>
concept Named = requires(Enum value) { names_of(value); };

template <Named Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

template <Named Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  constexpr auto kNames = names_of(Enum{});
  const auto found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Enum>(found - kNames.begin());
}

}  // namespace heddle
