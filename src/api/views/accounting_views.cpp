#include "api/views/accounting_views.h"

#include <array>

#include "api/views/csv.h"
#include "api/wire/json_values.h"
#include "base/dates.h"
#include "base/text.h"
#include "manager/history/usage_report.h"

namespace heddle {
namespace {

constexpr auto kUsageMeasures =
    std::to_array<const char*>({"core_hours", "cpu_hours", "memory_gib_hours"});

std::string bytes_in(const Json& value) { return bytes_from_json(value).value_or(""); }

Json audit_values_view(const AuditValues& values) {
  Json view = Json::object();
  for (const auto& [name, value] : values) view[name] = bytes_to_json(value);
  return view;
}

// "priority=5; queue=a"
std::string listed_values(const Json& values) {
  std::vector<std::string> pairs;
  pairs.reserve(values.size());
  for (const auto& [name, value] : values.items()) pairs.push_back(name + "=" + bytes_in(value));
  return join(pairs, "; ");
}

Json in_hours(double seconds) { return plain_number(std::round(seconds / 3600 * 1e9) / 1e9); }

Json usage_sum_view(const UsageSum& sum) {
  Json named = Json::object();
  for (const auto& [name, seconds] : sum.named_s) named[name] = in_hours(seconds);
  return {{"core_hours", in_hours(sum.core_s)},
          {"cpu_hours", in_hours(sum.cpu_s)},
          {"memory_gib_hours", in_hours(sum.mib_s / 1024)},
          {"resource_hours", std::move(named)}};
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
          {"old", audit_values_view(entry.change.before)},
          {"new", audit_values_view(entry.change.after)}};
}

std::string audit_values_text(const Json& entry) {
  const Json& before = entry.at("old");
  const Json& after = entry.at("new");
  std::map<std::string, std::string> changes;
  for (const auto& [name, value] : before.items()) {
    changes[name] = compose("{}: {} -> {}", name, bytes_in(value),
                            after.contains(name) ? bytes_in(after.at(name)) : "none");
  }
  for (const auto& [name, value] : after.items()) {
    changes.try_emplace(name, compose("{}: {}", name, bytes_in(value)));
  }
  std::string text;
  for (const auto& [name, change] : changes) text += (text.empty() ? "" : ", ") + change;
  return text;
}

std::string audit_csv_line(const Json& entry) {
  const auto text = [&](const char* key) { return csv_text(bytes_in(entry.at(key))); };
  return compose("{},{},{},{},{},{},{},{},{},{}\n", text("id"), csv_time(entry.at("at")),
                 text("user"), entry.at("uid").get<std::int64_t>(), text("proxy"), text("via"),
                 text("action"), text("target"), csv_text(listed_values(entry.at("old"))),
                 csv_text(listed_values(entry.at("new"))));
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

UsageColumns usage_columns(const Json& report) {
  UsageColumns columns{.keys = report.at("by").get<std::vector<std::string>>(),
                       .measures = {kUsageMeasures.begin(), kUsageMeasures.end()}};
  const Json& named = report.at("total").at("resource_hours");
  for (const auto& [name, hours] : named.items()) columns.measures.push_back(name + "_hours");
  const auto lay_out = [&](const Json& view) {
    UsageColumns::Row row;
    row.keys.reserve(columns.keys.size());
    row.hours.reserve(columns.measures.size());
    for (const std::string& key : columns.keys) {
      row.keys.push_back(bytes_in(view.value(key, Json())));
    }
    for (const char* const measure : kUsageMeasures) row.hours.push_back(view.at(measure));
    for (const auto& [name, hours] : named.items()) {
      row.hours.push_back(view.at("resource_hours").value(name, 0.0));
    }
    return row;
  };
  columns.rows.reserve(report.at("rows").size());
  for (const Json& row : report.at("rows")) columns.rows.push_back(lay_out(row));
  columns.total = lay_out(report.at("total"));
  return columns;
}

std::string usage_csv(const Json& report) {
  const UsageColumns columns = usage_columns(report);
  std::string csv = join(columns.keys, ",");
  for (const std::string& measure : columns.measures) csv += "," + csv_text(measure);
  csv += '\n';
  for (const UsageColumns::Row& row : columns.rows) {
    for (const std::string& key : row.keys) csv += csv_text(key) + ",";
    for (const double hours : row.hours) csv += compose("{:.6f},", hours);
    csv.back() = '\n';
  }
  return csv;
}

}  // namespace heddle
