#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "base/money.h"
#include "base/names.h"
#include "base/time.h"

namespace heddle {

enum class ChargeMode : std::uint8_t { kUsed, kFlat, kNone };
NAMES_OF(ChargeMode, "used", "flat", "none");

// What an account starts with. It counts once, when the queue first joins the market.
struct Opening {
  std::optional<Money> budget;
  std::optional<Money> rate;

  bool operator==(const Opening&) const = default;
};

struct Allowance {
  Money amount = 0;
  Duration every = std::chrono::days(1);
  Money ceiling = kMostMoney;  // It raises no balance above this.
};

constexpr std::string_view kQueuePlaceholder = "%QUEUE%";

// Paths, each empty if it is not set.
struct MarketFiles {
  std::string budgets;
  std::string spend;  // Has kQueuePlaceholder in it.
  std::string shares;
  std::string fair;
  std::string capacity;
  std::vector<std::string> export_command;
};

struct MarketSpec {
  QueueId queue{};  // Its children are the members.
  Duration interval = std::chrono::seconds(20);
  ChargeMode charge = ChargeMode::kUsed;
  std::optional<Allowance> allowance;
  MarketFiles files;
  std::map<std::string, Opening> listed;  // From the budget file, by path. It beats the config.

  [[nodiscard]] Opening opening_of(const std::string& path, const Opening& in_config) const {
    const auto found = listed.find(path);
    if (found == listed.end()) return in_config;
    const Opening& in_file = found->second;
    return {.budget = in_file.budget, .rate = in_file.rate ? in_file.rate : in_config.rate};
  }
  // Another system keeps the budgets there.
  [[nodiscard]] bool follows_budget_file() const {
    return charge == ChargeMode::kNone && !files.budgets.empty();
  }
};

// Counts from 0, and is never reused: an account outlives its queue.
enum class AccountId : std::uint32_t {};

struct AccountTerms {
  std::string queue;
  std::optional<Money> rate;
  std::optional<Money> file_rate;  // The last good one from a file. It beats `rate`.
};

enum class PostingKind : std::uint8_t {
  kOpening,
  kCredit,
  kAllowance,
  kAdjustment,  // To a balance that is kept elsewhere.
  kCharge,
  kDayOfCharges,
};
NAMES_OF(PostingKind, "opening", "credit", "allowance", "adjustment", "charge", "day_of_charges");

// One change to any number of balances. Balances change in no other way.
struct Posting {
  Time at;
  PostingKind kind = PostingKind::kCharge;
  std::string author;                                // Of a credit.
  std::vector<std::pair<AccountId, Money>> amounts;  // None is 0, and charges are negative.
};

// A posting as one account sees it.
struct LedgerEntry {
  Time at;
  PostingKind kind = PostingKind::kCharge;
  std::string author;
  Money amount = 0;
  Money balance = 0;  // Afterwards.
};

struct MarketWrites {
  std::map<AccountId, AccountTerms> accounts;  // New, or with new terms.
  std::vector<Posting> postings;
  std::optional<std::optional<Time>> allowance_at;  // If it has changed.
  // Charges from before then may now be summed by account and day.
  std::optional<Time> sum_before;

  [[nodiscard]] bool empty() const {
    return accounts.empty() && postings.empty() && !allowance_at && !sum_before;
  }
};

// What is durable of the market. The running interval is not, so it is charged once or not at all.
struct MarketRecord {
  std::vector<AccountTerms> accounts;  // By AccountId, as are the balances.
  std::vector<Money> balances;
  std::optional<Time> allowance_at;  // When the present period began, if there is an allowance.

  // What a store does with the writes.
  void apply(const MarketWrites& writes) {
    for (const auto& [id, terms] : writes.accounts) {
      if (raw(id) >= accounts.size()) accounts.resize(raw(id) + 1);
      accounts[raw(id)] = terms;
    }
    balances.resize(accounts.size());
    for (const Posting& posting : writes.postings) {
      for (const auto& [id, amount] : posting.amounts) balances.at(raw(id)) += amount;
    }
    if (writes.allowance_at) allowance_at = *writes.allowance_at;
  }
};

}  // namespace heddle
