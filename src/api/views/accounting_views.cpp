#include "api/views/accounting_views.h"

#include "api/wire/json_values.h"
#include "base/dates.h"
#include "base/text.h"
#include "manager/history/usage_report.h"

namespace heddle {
namespace {

Json in_hours(double seconds) { return plain_number(std::round(seconds / 3600 * 1e9) / 1e9); }

Json usage_sum_view(const UsageSum& sum) {
  return {{"core_hours", in_hours(sum.core_s)},
          {"cpu_hours", in_hours(sum.cpu_s)},
          {"memory_gib_hours", in_hours(sum.mib_s / 1024)},
          {"resource_hours", object_of(sum.named_s, in_hours)}};
}

Json utc_date_view(std::int64_t day) { return format_utc_date(start_of_day(day)); }

}  // namespace

Json audit_entry_view(const AuditEntry& entry) {
  return {{"id", std::to_string(entry.serial)},
          {"at", unix_seconds(entry.at)},
          {"user", bytes_to_json(entry.user)},
          {"uid", entry.uid},
          {"proxy", entry.proxy.empty() ? Json() : bytes_to_json(entry.proxy)},
          {"via", name_of(entry.way)},
          {"action", entry.change.action},
          {"target", bytes_to_json(entry.change.target)},
          {"old", object_of(entry.change.before, bytes_to_json)},
          {"new", object_of(entry.change.after, bytes_to_json)}};
}

Json usage_report_view(const UsageQuery& query, const UsageSums& rows) {
  Json by = Json::array();
  if (query.by_day) by.push_back("day");
  if (query.by_user) by.push_back("user");
  if (query.by_queue) by.push_back("queue");
  Json listed = Json::array();
  UsageSum total;
  for (const auto& [key, sum] : rows) {
    total += sum;
    Json& row = listed.emplace_back(usage_sum_view(sum));
    if (query.by_day) row["day"] = utc_date_view(key.day);
    if (query.by_user) row["user"] = bytes_to_json(key.user);
    if (query.by_queue) row["queue"] = bytes_to_json(key.queue);
  }
  const DayRange all;
  return {{"by", std::move(by)},
          {"first_day", query.days.first == all.first ? Json() : utc_date_view(query.days.first)},
          {"last_day", query.days.end == all.end ? Json() : utc_date_view(query.days.end - 1)},
          {"rows", std::move(listed)},
          {"total", usage_sum_view(total)}};
}

}  // namespace heddle
