// `heddle audit` and `heddle usage`.

#include <algorithm>
#include <cctype>
#include <limits>
#include <nlohmann/json.hpp>
#include <ranges>

#include "api/wire/report_text.h"
#include "base/dates.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/filters.h"
#include "cli/output.h"
#include "client/client.h"
#include "codec/fields.h"
#include "os/event_loop.h"

namespace heddle {
namespace {

constexpr std::int64_t kEntriesInTable = 100;
constexpr std::int64_t kEntriesPerRequest = 1000;

Result<std::string> report_query(const Options& options, const ZoneOffset& zone) {
  if (options.csv && options.json) return invalid("--csv cannot go with --json", "choose one");
  return filter_query(options, zone);
}

Result<std::int64_t> count_entries_wanted(const Options& options) {
  const auto written = options.filters.find("limit");
  if (written == options.filters.end()) {
    const bool wants_all = options.csv || options.json || options.filters.contains("since");
    return wants_all ? std::numeric_limits<std::int64_t>::max() : kEntriesInTable;
  }
  const std::optional<std::int64_t> limit = parse_number<std::int64_t>(written->second);
  if (limit && *limit > 0) return *limit;
  return fail({.place = "--limit",
               .cause = quote(written->second) + " is not a count",
               .remedy = "write a whole number, from 1"});
}

// Newest first. Returns whether there may be more.
Result<bool> each_audit_entry(Client& client, const std::string& query, std::int64_t wanted,
                              const std::function<void(const Json&)>& take) {
  std::string cursor;
  while (wanted > 0) {
    const Json page = TRY(client.get(
        compose("/audit?{}{}limit={}", query, cursor, std::min(wanted, kEntriesPerRequest))));
    for (const Json& entry : page.at("entries")) take(entry);
    if (page.at("next").is_null()) return false;
    wanted -= std::ssize(page.at("entries"));
    cursor = compose("before={}&", cell(page.at("next")));
  }
  return true;
}

std::vector<std::string> audit_cells(const Json& entry) {
  std::string user = cell(entry.at("user"));
  if (!entry.at("proxy").is_null()) user += compose(" (by {})", cell(entry.at("proxy")));
  return {local_time(entry.at("at")), user,
          cell(entry.at("via")),      cell(entry.at("action")),
          cell(entry.at("target")),   audit_values_text(entry)};
}

Result<int> print_audit_table(Client& client, const std::string& query, std::int64_t wanted) {
  std::vector<std::vector<std::string>> rows;
  const bool has_more = TRY(each_audit_entry(
      client, query, wanted, [&](const Json& entry) { rows.push_back(audit_cells(entry)); }));
  if (rows.empty()) return print("no changes match\n");
  Table table{"TIME", "USER", "VIA", "ACTION", "TARGET", "VALUES"};
  for (const auto& row : std::views::reverse(rows)) table.add(row);
  TRY(print(table.render()));
  if (has_more) {
    print_note(compose("these are the latest {}; --since or --limit reaches further", rows.size()));
  }
  return 0;
}

std::string heading_of(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return to_upper(name);
}

std::string hours_cell(double hours) {
  return hours > 0 && hours < 0.001 ? "<0.001" : compose("{:.3f}", hours);
}

std::vector<std::string> usage_cells(const UsageColumns::Row& row) {
  std::vector<std::string> cells = row.keys;
  cells.reserve(cells.size() + row.hours.size());
  for (const double hours : row.hours) cells.push_back(hours_cell(hours));
  return cells;
}

std::string render_usage(const Json& report) {
  const Json& first = report.at("first_day");
  const Json& last = report.at("last_day");
  const std::string days =
      compose("from {} to {}, in whole days of UTC", first.is_null() ? "the start" : cell(first),
              last.is_null() ? "now" : cell(last));
  UsageColumns columns = usage_columns(report);
  if (columns.rows.empty()) return compose("no use {}\n", days);
  std::vector<std::string> headings;
  headings.reserve(columns.keys.size() + columns.measures.size());
  for (const std::string& key : columns.keys) headings.push_back(heading_of(key));
  for (const std::string& measure : columns.measures) headings.push_back(heading_of(measure) + ">");
  Table table(headings);
  for (const UsageColumns::Row& row : columns.rows) table.add(usage_cells(row));
  columns.total.keys.at(0) = "total";
  if (columns.rows.size() > 1) table.add(usage_cells(columns.total));
  return compose(
      "{}\n{}; CPU is measured, and the rest is as asked for\n"
      "`heddle usage --recent` shows who is ahead of their due, and who behind\n",
      table.render(), days);
}

std::string render_recent_use(const Json& rows) {
  if (rows.empty()) return "no recent use\n";
  Table table{"QUEUE", "USER", "USED>", "DUE>", "USE/DUE>", "HALF-LIFE>"};
  for (const Json& row : rows) {
    table.add({cell(row.at("queue")), bytes_from_json(row.at("user")).value_or("(all)"),
               hours_cell(row.at("used_cluster_hours")), hours_cell(row.at("due_cluster_hours")),
               use_over_due_text(row), exact_duration(row.at("half_life_seconds"))});
  }
  return table.render() +
         "\nin hours of the whole cluster, which count half after each half-life; under 100% is "
         "owed a turn\n";
}

Result<int> print_recent_use(const Options& options) {
  for (const char* const name : {"since", "until", "by"}) {
    if (!options.filters.contains(name)) continue;
    return invalid(compose("--recent cannot go with --{}", name),
                   "recent use is one fading sum for each queue and user; leave out either flag");
  }
  const std::string query = TRY(report_query(options, {}));
  const Json rows = TRY(TRY(Client::connect(options.dir)).get("/usage/recent?" + query)).at("rows");
  if (options.json) return print_json(rows);
  return print(options.csv ? recent_use_csv(rows) : render_recent_use(rows));
}

}  // namespace

Result<int> audit_command(const Options& options) {
  const std::string query = TRY(report_query(options, local_offset));
  const std::int64_t wanted = TRY(count_entries_wanted(options));
  Client client = TRY(Client::connect(options.dir));
  if (!options.csv && !options.json) return print_audit_table(client, query, wanted);

  // As text, a long log takes a tenth of the memory.
  std::vector<std::string> lines;
  TRY(each_audit_entry(client, query, wanted, [&](const Json& entry) {
    lines.push_back(options.csv ? audit_csv_line(entry) : "\n  " + write_json(entry));
  }));
  std::ranges::reverse(lines);
  if (options.csv) return print(kAuditCsvHeading + join(lines, ""));
  return print(compose("[{}{}]\n", join(lines, ","), lines.empty() ? "" : "\n"));
}

Result<int> usage_command(const Options& options) {
  if (options.recent) return print_recent_use(options);
  const std::string query = TRY(report_query(options, {}));
  const Json report = TRY(TRY(Client::connect(options.dir)).get("/usage?" + query));
  if (options.json) return print_json(report.at("rows"));
  return print(options.csv ? usage_csv(report) : render_usage(report));
}

}  // namespace heddle
