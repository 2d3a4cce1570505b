#pragma once

// Who changed what, and who used how much.

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "core/model/job.h"

namespace heddle {

using AuditValues = std::map<std::string, std::string>;

struct AuditedChange {
  std::string action;  // The kind of target and a verb, such as "job.cancel".
  std::string target;
  AuditValues before;  // A name that only one of the two has was unset in the other.
  AuditValues after;
};

struct AuditEntry {
  std::int64_t serial = 0;  // The store gives it.
  Time at;
  std::string user;
  std::uint32_t uid = 0;
  std::string proxy;
  Way way = Way::kApi;
  AuditedChange change;
};

AuditEntry make_audit_entry(Time now, const User& by, AuditedChange change);

// Refuses what no action is, or starts with, so that a slip does not read as "nothing happened".
Result<> check_audited_action(std::string_view action);

// Empty text allows anything.
struct AuditQuery {
  std::int64_t before = std::numeric_limits<std::int64_t>::max();  // A serial.
  Time since;
  Time until = Time::max();  // Not included.
  std::optional<std::uint32_t> uid;
  std::string user;
  std::string action;  // Or the part before its dot.
  std::string target;
  std::int64_t limit = 0;
};

struct AuditPage {
  std::vector<AuditEntry> entries;   // Newest first.
  std::optional<std::int64_t> next;  // The `before` of the next page, if there may be one.
};

// Days are those of UTC, counted from the Unix epoch.
constexpr std::int64_t day_of(Time time) {
  return std::chrono::floor<std::chrono::days>(time.time_since_epoch()).count();
}
constexpr Time start_of_day(std::int64_t day) { return Time(std::chrono::days(day)); }

struct DayRange {
  std::int64_t first = 0;
  std::int64_t end = 10'000'000;  // Not included.
};

// The time for which one attempt has held its room.
struct UsageSpan {
  std::shared_ptr<const Job> job;
  std::uint32_t group = 0;
  Time from;
  Time to;
  CpuTime cpu_time{};
};

struct UsageKey {
  std::int64_t day = 0;
  std::string user;
  std::string queue;

  auto operator<=>(const UsageKey&) const = default;
};

// Amounts times seconds.
struct UsageSum {
  double core_s = 0;  // As asked for, whether reserved or not.
  double cpu_s = 0;   // As measured.
  double mib_s = 0;
  Amounts named_s;

  UsageSum& operator+=(const UsageSum& other);
};

using UsageSums = std::map<UsageKey, UsageSum>;

// Adds the part of a span that lies within `days`. CPU time is known only as a total, so it is
// spread evenly.
void add_usage_span(const UsageSpan& span, DayRange days, UsageSums& sums);

}  // namespace heddle
