#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

// The audit log, reports of use and the market's budgets, as the API gives them out.

#include "codec/json.h"
#include "core/model/accounting.h"
#include "core/model/market.h"
#include "core/sched/order/usage.h"

namespace heddle {

struct UsageQuery;

Json audit_entry_view(const AuditEntry& entry);
Json usage_report_view(const UsageQuery& query, const UsageSums& rows);
Json past_use_view(const PastUse& past);
Json recent_use_view(const std::vector<std::pair<PastUseKey, PastUse>>& rows);

class Market;
class MarketDriver;
struct RatePreview;

// With all members, or with one.
Json budget_view(const Market& market, const MarketDriver& driver, std::optional<AccountId> only);
Json preview_view(const RatePreview& preview);
Json ledger_view(const std::string& queue, const std::vector<LedgerEntry>& entries);

}  // namespace heddle
