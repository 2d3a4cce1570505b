#include "faults/bookkeeper.h"

#include <numeric>

namespace heddle::faults {

void Bookkeeper::on_credit_acknowledged(const std::string& author) {
  if (!authors_.contains(author)) stage_.violate("a credit was acknowledged, and is lost");
}

void Bookkeeper::before_write(const MarketWrites& writes) {
  for (const Posting& posting : writes.postings) {
    if (posting.kind == PostingKind::kCharge) check_charge(posting);
    if (posting.kind != PostingKind::kCredit) continue;
    if (!authors_.insert(posting.author).second) stage_.violate("a credit is posted twice");
    credits_ += posting.amounts.at(0).second;
  }
}

// A tick that is late by less than half an interval keeps its beat, so the next is that much
// closer.
void Bookkeeper::check_charge(const Posting& posting) {
  stage_.note("store", "state: interval charged");
  if (last_charge_ && stage_.now() - *last_charge_ < kMarketInterval * 45 / 100) {
    stage_.violate("an interval is charged twice");
  }
  last_charge_ = stage_.now();
  for (const auto& [account, amount] : posting.amounts) {
    if (amount >= 0 || -amount > kHighestRate) stage_.violate("a charge is not within the bid");
    charges_ -= amount;
  }
}

void Bookkeeper::check_ledger(const Market& market, const MarketRecord& stored) {
  const std::vector<Money>& balances = market.record().balances;
  if (balances != stored.balances) stage_.violate("the leader's balances are not the store's");
  if ((kOpeningBudget * std::ssize(balances)) + credits_ !=
      std::accumulate(balances.begin(), balances.end(), charges_)) {
    stage_.violate("opening budgets and credits differ from balances and charges");
  }
  for (const Money balance : balances) {
    if (balance < 0) stage_.violate("a balance is below zero");
    if (balance == 0) stage_.count("state: commit with a queue out of credit");
  }
}

}  // namespace heddle::faults
