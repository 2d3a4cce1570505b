#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/market/market.h"
#include "faults/stage.h"

namespace heddle::faults {

constexpr Money kOpeningBudget = 40 * kOneCredit;  // Of each member.
constexpr Money kHighestRate = 8 * kOneCredit;
constexpr Duration kMarketInterval = 5s;

// Keeps its own books of the money, from what is stored and what users were told.
class Bookkeeper {
 public:
  explicit Bookkeeper(Stage& stage) : stage_(stage) {}

  // Each credit has an author of its own.
  void on_credit_acknowledged(const std::string& author);
  void before_write(const MarketWrites& writes);
  // Of a leader that has just committed.
  void check_ledger(const Market& market, const MarketRecord& stored);

 private:
  void check_charge(const Posting& posting);

  Stage& stage_;
  std::set<std::string> authors_;
  Money credits_ = 0;
  Money charges_ = 0;
  std::optional<Duration> last_charge_;
};

}  // namespace heddle::faults
