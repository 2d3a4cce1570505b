#pragma once

#include <vector>

#include "core/model/market.h"

namespace heddle {

// Adds up postings, to hold balances against. Give it every posting that was committed, and the
// balances of a store or of a Market.
struct MoneyAudit {
  MoneySum opening = 0;
  MoneySum credits = 0;  // Allowances and adjustments too.
  MoneySum charges = 0;

  void add(const Posting& posting);
  void add(PostingKind kind, Money amount);
  // Opening + credits = balances + charges, and each balance is from 0 to kMostMoney.
  [[nodiscard]] Result<> check(const std::vector<Money>& balances) const;
};

}  // namespace heddle
