#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codec/json.h"
#include "core/model/market.h"

namespace heddle {

class Market;
class MarketDriver;
struct RatePreview;

// With all members, or with one.
Json budget_view(const Market& market, const MarketDriver& driver, std::optional<AccountId> only);
Json preview_view(const RatePreview& preview);
Json ledger_view(const std::string& queue, const std::vector<LedgerEntry>& entries);
}  // namespace heddle
