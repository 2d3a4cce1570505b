#pragma once

// The audit log and reports of use, as the API gives them out.

#include "codec/json.h"
#include "core/model/accounting.h"

namespace heddle {

struct UsageQuery;

Json audit_entry_view(const AuditEntry& entry);
Json usage_report_view(const UsageQuery& query, const UsageSums& rows);

}  // namespace heddle
