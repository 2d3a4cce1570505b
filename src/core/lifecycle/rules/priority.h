#pragma once

#include <cstdint>
#include <optional>

#include "core/lifecycle/rules/admission_rules.h"

namespace heddle {

// The priority that the caller gets in the queue. One above the maximum is lowered, with a warning;
// one that is then above what the priority_acl allows is refused.
Result<std::int64_t> grant_priority(const QueueSpec& queue, const User& caller,
                                    std::optional<std::int64_t> asked, Warnings& warnings);

}  // namespace heddle
