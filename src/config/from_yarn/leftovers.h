#pragma once

#include <cstdint>
#include <string_view>

#include "config/from_yarn/plan.h"

namespace heddle::importer {

enum class SchedulerKind : std::uint8_t { kFair, kCapacity, kOther };

constexpr std::string_view kOfBooking =
    "heddle has no booking in advance; a min keeps room for a queue";

// Reports every property that nothing has taken, with the best reason known.
void report_leftovers(Plan& plan, SchedulerKind scheduler);

}  // namespace heddle::importer
