#pragma once

#include <vector>

#include "core/model/market.h"

namespace heddle {

// What a member does with the cluster at one instant.
struct Use {
  bool is_busy = false;  // It runs a task, or has one that waits for room.
  bool runs = false;
  double held = 0;  // The largest fraction of any resource of the cluster.

  bool operator==(const Use&) const = default;
};

// Follows the price and each account's use through one interval.
//
// At each instant an account pays min(1, u / s) of its bid, where s is its bid over the price. CPU
// time is known only as a total, so it is spread evenly over the time in which the account ran
// tasks, and counts if it then costs more than the room that they held.
class Meter {
 public:
  // Begins an interval, in which the uses go on. `bids` are by AccountId.
  void restart(const std::vector<Money>& bids);
  // A clock that goes back counts as standing still.
  void advance(Time now);
  void observe(AccountId id, const Use& use);
  // In milliseconds of all the cluster's cores.
  void add_cpu(AccountId id, double cluster_ms);

  [[nodiscard]] Duration elapsed() const { return elapsed_; }
  // For how many milliseconds of the interval it owes its whole bid.
  [[nodiscard]] double owed_ms(AccountId id);
  [[nodiscard]] Money bid_of(AccountId id) const;
  [[nodiscard]] Use use_of(AccountId id) const;
  // The sum of the busy accounts' bids.
  [[nodiscard]] MoneySum price() const { return price_; }

 private:
  struct Line {
    Money bid = 0;
    Use use;
    Duration settled{};  // The sums below are up to this point of the interval.
    double owed_for_room_ms = 0;
    double running_ms = 0;
    double price_ms = 0;  // The price, integrated over running_ms.
    double cpu_ms = 0;
  };

  Line& line_of(AccountId id);
  void settle(Line& line, double price) const;

  std::vector<Line> lines_;
  MoneySum price_ = 0;
  std::optional<Time> last_seen_;
  Duration elapsed_{};
  Duration all_settled_{};
};

}  // namespace heddle
