#pragma once

#include <algorithm>
#include <string_view>

#include "core/model/records.h"

namespace heddle {

// Once an entry whose name starts so is removed, the store overwrites it, as it does an
// environment.
constexpr std::string_view kSecretEntries = "secret/";

inline bool removes_secret_entries(const Batch& batch) {
  return std::ranges::any_of(batch.entries, [](const auto& entry) {
    return !entry.second && entry.first.starts_with(kSecretEntries);
  });
}

}  // namespace heddle
