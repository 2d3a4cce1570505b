#pragma once

// Dates and times as people write them.

#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/time.h"

namespace heddle {

// A year, a month or a day. An instant ends where it begins.
struct Period {
  Time begin;
  Time end;
};

// How far a time zone is ahead of UTC at an instant.
using ZoneOffset = std::function<Duration(Time)>;

// "2026-03-01", "2026-03", "2026-03-01 14:30", "2026-03-01T14:30:00Z", "yesterday", "last month",
// "7d", "3 days ago", or seconds since the Unix epoch. With no `zone`, it is in UTC.
Result<Period> parse_period(std::string_view written, Time now, const ZoneOffset& zone = {});

// "2026-03-01T14:30:00.000Z"
std::string format_utc(Time time);
// "2026-03-01"
std::string format_utc_date(Time time);

}  // namespace heddle
