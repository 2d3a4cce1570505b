#pragma once

// What earlier releases wrote. See tests/releases/README.md.

#include <array>
#include <string>
#include <string_view>

#include "codec/json.h"
#include "support/child.h"

namespace heddle::testing {

inline constexpr std::array kPinnedReleases{"12e2f4b"};

// A path in tests/fixtures/RELEASE. Copy a store before you open it.
std::string pinned(std::string_view release, std::string_view name);
Json read_json(const std::string& path);

// A line for each value of `then` that `now` lacks or has changed. Objects may gain members.
Words changes_between(const Json& then, const Json& now);

}  // namespace heddle::testing
