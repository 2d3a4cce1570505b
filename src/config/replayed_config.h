#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle {

// The part of a daemon's config that a replay uses: [cluster], [[queue]], [[placement]], and
// [market] without its files and its command. It is the writer's own text, comments included,
// unless one line holds both what stays and what goes.
Result<std::string> replayed_part_of(std::string_view toml);

}  // namespace heddle
