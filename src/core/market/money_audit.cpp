#include "core/market/money_audit.h"

#include "base/text.h"

namespace heddle {

void MoneyAudit::add(const Posting& posting) {
  for (const auto& [id, amount] : posting.amounts) add(posting.kind, amount);
}

void MoneyAudit::add(PostingKind kind, Money amount) {
  if (kind == PostingKind::kOpening) {
    opening += amount;
  } else if (kind == PostingKind::kCharge || kind == PostingKind::kDayOfCharges) {
    charges -= amount;
  } else {
    credits += amount;
  }
}

Result<> MoneyAudit::check(const std::vector<Money>& balances) const {
  MoneySum held = 0;
  for (const Money balance : balances) {
    if (balance < 0 || balance > kMostMoney) {
      return fail({.code = ErrorCode::kSystem, .cause = "a balance is " + format_money(balance)});
    }
    held += balance;
  }
  if (opening + credits == held + charges) return {};
  return fail({.code = ErrorCode::kSystem,
               .cause = compose("opening {} + credits {} is not balances {} + charges {}",
                                format_money(opening), format_money(credits), format_money(held),
                                format_money(charges))});
}

}  // namespace heddle
