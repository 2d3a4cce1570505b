#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/market/market_view.h"
#include "core/market/meter.h"
#include "core/market/money_audit.h"
#include "core/model/cluster.h"
#include "core/model/queue.h"

namespace heddle {

// What Hadoop's files say at a tick, by queue. A queue that is left out stays as it is.
struct FileFigures {
  std::map<std::string, Money> balances;
  std::map<std::string, std::optional<Money>> rates;  // None: no file gives one.
};

// Budgets and rates in, weights out. Without a market in the config it only keeps the accounts.
class Market final : public WeightSource {
 public:
  Market(const ClusterSpec& cluster, MarketRecord record);
  // Opens accounts for new members. If the members, the interval or the charging differ, a tick is
  // due at once, and charges for the part of the interval that has passed.
  void configure(const ClusterSpec& cluster);
  // A queue was made on demand. Whoever pays for its parent pays for it.
  void note_child(QueueId parent, QueueId child);

  // A rate counts from the next tick. With none it is the balance / 1000.
  void set_rate(AccountId id, std::optional<Money> rate);
  Result<> credit(AccountId id, Money amount, std::string author);
  // Paths that have no account are passed over.
  void set_balances(const std::map<std::string, Money>& balances);

  // From now on.
  void observe(Time now, AccountId id, const Use& use);
  void add_cpu(AccountId id, double cluster_ms) { meter_.add_cpu(id, cluster_ms); }
  // Charges for the interval that has ended, and then sets all weights. However late it comes, it
  // charges for one interval. The first of this Market's life charges nothing.
  void tick(Time now, const FileFigures& files = {});
  [[nodiscard]] MarketWrites take_writes(Time now);

  // Null without a market.
  [[nodiscard]] const MarketSpec* spec() const { return spec_ ? &*spec_ : nullptr; }
  [[nodiscard]] const std::string& path() const { return path_; }
  // None: at once.
  [[nodiscard]] std::optional<Time> next_tick() const { return next_tick_; }
  [[nodiscard]] std::optional<Time> last_tick() const { return last_tick_; }

  [[nodiscard]] std::vector<QueueWeight> weights() const override;
  [[nodiscard]] std::string excuse(QueueId leaf) const override;

  // By a member's path or its own name, or by the path of a queue that was one.
  [[nodiscard]] Result<AccountId> find(std::string_view queue) const;
  [[nodiscard]] const std::vector<AccountId>& members() const { return members_; }
  // The member that the queue is, or is beneath.
  [[nodiscard]] std::optional<AccountId> payer_of(QueueId queue) const;
  // None once it has left the market.
  [[nodiscard]] std::optional<QueueId> queue_of(AccountId id) const {
    return seats_[raw(id)].queue;
  }
  [[nodiscard]] const AccountTerms& terms_of(AccountId id) const {
    return record_.accounts[raw(id)];
  }
  // With the writes that have not been taken.
  [[nodiscard]] const MarketRecord& record() const { return record_; }
  // Only with a market.
  [[nodiscard]] MarketView view() const;
  // For a member.
  [[nodiscard]] RatePreview preview(Time now, AccountId id, std::optional<Money> rate) const;
  // Stops the process if money has come or gone without a posting.
  void audit() const;

 private:
  // What is not durable of an account.
  struct Seat {
    std::optional<QueueId> queue;
    Money bid = 0;
    Money last_charge = 0;
  };

  AccountId open_account(const QueueSpec& queue, Posting& opening);
  void seat_members(const ClusterSpec& cluster);
  void set_file_rate(AccountId id, std::optional<Money> rate);
  void post(Posting posting);
  void charge();
  void grant_allowance(Time now);
  void publish();
  [[nodiscard]] Money rate_of(AccountId id) const;
  [[nodiscard]] Money effective_rate_of(AccountId id) const;
  [[nodiscard]] std::optional<AccountId> top_bidder() const;

  std::optional<MarketSpec> spec_;
  std::string path_;  // Of the market's queue.
  MarketRecord record_;
  std::vector<Seat> seats_;  // By AccountId.
  std::map<std::string, AccountId, std::less<>> ids_;
  std::vector<AccountId> members_;
  std::vector<std::optional<AccountId>> payers_;  // By QueueId.
  Meter meter_;
  MoneyAudit totals_;
  MarketWrites writes_;

  // Of the running interval, which a reload does not change.
  ChargeMode charged_as_ = ChargeMode::kNone;
  Duration interval_{};
  std::optional<Time> last_tick_;
  std::optional<Time> next_tick_;
  // Among those that run tasks. It is found when first asked for.
  mutable std::optional<std::optional<AccountId>> top_bidder_;
};

}  // namespace heddle
