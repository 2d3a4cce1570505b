#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "core/lifecycle/job_table.h"
#include "core/lifecycle/rules/admission_rules.h"
#include "core/market/market.h"

namespace heddle {

// What the driver has gathered for a tick of the market.
struct TickInputs {
  std::function<CpuTime(AttemptId)> cpu_time;  // Of a running attempt, so far. May be left out.
  FileFigures files;
};

// Refuses a request about the market where there is none.
Result<> check_market(const Market& market);
// The account of a queue that is in the market now.
Result<AccountId> find_member(const Market& market, std::string_view queue);

// Owns the market, and joins it to the scheduler: use goes one way, and weights the other.
class Billing {
 public:
  Billing(Scheduler& scheduler, JobTable& jobs, Round& round, const MarketRecord& stored)
      : scheduler_(scheduler), jobs_(jobs), round_(round), market_(cluster(), stored) {}

  // With no rate, the queue bids the default.
  Result<Warnings> set_rate(const User& caller, std::string_view queue, std::optional<Money> rate);
  Result<> add_credit(const User& caller, std::string_view queue, Money amount);
  Result<> set_balance(std::string_view queue, Money balance);
  // Call when market().next_tick() says so. Until the first, weights follow the stored accounts.
  void tick(Time now, const TickInputs& inputs = {});

  [[nodiscard]] const Market& market() const { return market_; }
  // For a caller who may submit to the queue, or to one beneath it.
  [[nodiscard]] Result<AccountId> find_own_account(const User& caller,
                                                   std::string_view queue) const;

  // The rest is for Control and its other parts.
  void take_new_config();
  void note_made_queue(QueueId parent, QueueId id) { market_.note_child(parent, id); }
  // Gives the scheduler the market's weights.
  void reweigh();
  void meter_cpu(const LiveJob& live, RunningAttempt& running, CpuTime reading);
  // Tells the market what the queues that this round stirred now hold, and takes its writes.
  void close_round(Time now);

 private:
  [[nodiscard]] const ClusterSpec& cluster() const { return scheduler_.ledger().cluster; }

  Scheduler& scheduler_;
  JobTable& jobs_;
  Round& round_;
  Market market_;
};

}  // namespace heddle
