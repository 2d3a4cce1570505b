#pragma once

// The audit log and reports of use, as the API gives them out, and the same as text.

#include <string>
#include <vector>

#include "codec/json.h"
#include "core/model/accounting.h"

namespace heddle {

struct UsageQuery;

Json audit_entry_view(const AuditEntry& entry);
// These two take an audit_entry_view().
// "priority: 0 -> 5, queue: a -> b"
std::string audit_values_text(const Json& entry);
std::string audit_csv_line(const Json& entry);
constexpr const char* kAuditCsvHeading = "id,time,user,uid,proxy,via,action,target,old,new\n";

Json usage_report_view(const UsageQuery& query, const UsageSums& rows);

// A usage_report_view() laid out in columns: first its keys, and then hours.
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

}  // namespace heddle
