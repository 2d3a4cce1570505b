#include "api/wire/report_text.h"

#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/dates.h"
#include "base/money.h"
#include "base/text.h"

namespace heddle {
namespace {

constexpr auto kUsageMeasures =
    std::to_array<const char*>({"core_hours", "cpu_hours", "memory_gib_hours"});

// A spreadsheet takes the cell for no formula, and a terminal for no command.
std::string csv_text(std::string_view text) {
  std::string cell = printable(text);
  if (cell.find_first_of("=+-@") == cell.find_first_not_of(' ') && !cell.empty()) {
    cell.insert(0, "'");
  }
  if (cell.find_first_of("\",;") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string csv_time(double unix_seconds) {
  return format_utc(Time(Duration(std::llround(unix_seconds * 1000))));
}

std::string bytes_in(const Json& value) { return bytes_from_json(value).value_or(""); }

// "priority=5; queue=a"
std::string listed_values(const Json& values) {
  std::vector<std::string> pairs;
  pairs.reserve(values.size());
  for (const auto& [name, value] : values.items()) pairs.push_back(name + "=" + bytes_in(value));
  return join(pairs, "; ");
}

}  // namespace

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

std::string use_over_due_text(const Json& figures) {
  constexpr double kMostPercent = 999;
  const double used = figures.value("used_cluster_hours", 0.0);
  const double due = figures.value("due_cluster_hours", 0.0);
  if (used == 0 && due == 0) return "-";
  return 100 * used > kMostPercent * due ? ">999%" : compose("{:.0f}%", 100 * used / due);
}

std::string recent_use_csv(const Json& rows) {
  std::string csv = "queue,user,used_cluster_hours,due_cluster_hours,half_life_seconds\n";
  for (const Json& row : rows) {
    csv +=
        compose("{},{},{:.6f},{:.6f},{}\n", csv_text(bytes_in(row.at("queue"))),
                csv_text(bytes_in(row.at("user"))), row.at("used_cluster_hours").get<double>(),
                row.at("due_cluster_hours").get<double>(), write_json(row.at("half_life_seconds")));
  }
  return csv;
}

std::string ledger_csv(const Json& ledger) {
  const std::string queue = csv_text(ledger.at("queue").get<std::string>());
  std::string csv = "time,queue,kind,amount,balance,by\n";
  for (const Json& entry : ledger.at("entries")) {
    const Json& author = entry.at("by");
    csv += compose("{},{},{},{},{},{}\n", csv_time(entry.at("at")), queue,
                   entry.at("kind").get<std::string>(),
                   format_money(entry.at("amount_millionths").get<Money>()),
                   format_money(entry.at("balance_millionths").get<Money>()),
                   author.is_null() ? "" : csv_text(author.get<std::string>()));
  }
  return csv;
}

}  // namespace heddle
