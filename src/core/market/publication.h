#pragma once

// Shares, in the forms that other schedulers read.

#include <string>
#include <vector>

#include "core/market/market_view.h"

namespace heddle {

// In proportion to the bids, and kWholeShare in all unless every bid is 0. What rounding leaves
// goes to the largest remainders, and among equals to the first.
std::vector<std::int64_t> apportion(const std::vector<Money>& bids);

// As a percentage: "45.0", "33.3334".
std::string format_share(std::int64_t share);

// "queue1,45.0,queue2,55.0".
std::string shares_string(const MarketView& market);
// An allocation file, with each share as a weight.
std::string fair_scheduler_xml(const MarketView& market);
// The members' capacities. They must total 100, so they are equal while nobody bids.
std::string capacity_scheduler_xml(const MarketView& market);

}  // namespace heddle
