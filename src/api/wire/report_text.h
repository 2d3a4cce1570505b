#pragma once

// The API's reports as text and as CSV. The daemon and the commands both make them from the JSON.

#include <string>
#include <vector>

#include "codec/json.h"

namespace heddle {

// These two take an entry of GET /audit.
// "priority: 0 -> 5, queue: a -> b"
std::string audit_values_text(const Json& entry);
std::string audit_csv_line(const Json& entry);
constexpr const char* kAuditCsvHeading = "id,time,user,uid,proxy,via,action,target,old,new\n";

// The answer of GET /usage, laid out in columns: first its keys, and then hours.
struct UsageColumns {
  struct Row {
    std::vector<std::string> keys;
    std::vector<double> hours;
  };
  std::vector<std::string> keys;
  std::vector<std::string> measures;
  std::vector<Row> rows;
  Row total;
};
UsageColumns usage_columns(const Json& report);
std::string usage_csv(const Json& report);

// Of a queue's ledger. No cell is a formula to a spreadsheet.
std::string ledger_csv(const Json& ledger);

// Of a queue, or of a row of recent use: "130%".
std::string use_over_due_text(const Json& figures);
std::string recent_use_csv(const Json& rows);

}  // namespace heddle
