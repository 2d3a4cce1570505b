#pragma once

// The audit log and the daily sums of use. The commits that add to them also drop what is too old,
// so they need no timer.

#include <functional>
#include <optional>

#include "core/model/accounting.h"
#include "core/model/records.h"
#include "core/model/retention.h"
#include "store/sqlite/sqlite.h"

namespace heddle {

// Needs a transaction. With no rule, nothing is dropped.
Result<> write_accounting(Sqlite& database, const Batch& batch,
                          const std::optional<Retention>& rule);

Result<AuditPage> read_audit(Sqlite& database, const AuditQuery& query);
Result<std::int64_t> read_usage(Sqlite& database, DayRange days,
                                const std::function<void(const UsageKey&, const UsageSum&)>& take);

}  // namespace heddle
