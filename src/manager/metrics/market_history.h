#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "core/market/market_view.h"
#include "manager/metrics/series.h"

namespace heddle {

// The price, and the shares and balances of a few queues. A queue keeps its place while it is a
// member, and a free place goes to the highest bidder.
class MarketHistory {
 public:
  static constexpr std::size_t kMostQueues = 20;

  struct Account {
    double share_percent = 0;
    double balance = 0;
  };
  struct Point {
    Time at;
    double price = 0;
    std::map<std::string, Account> accounts;
  };

  void add(Time at, const MarketView& market);
  [[nodiscard]] std::vector<Point> read(Time from, Time now) const;

 private:
  struct Place {
    std::string queue;  // Empty while it is free.
    Time since;
  };

  std::array<Place, kMostQueues> places_;
  // The share and the balance of each place, and then the price.
  Series<(2 * kMostQueues) + 1> series_;
};

}  // namespace heddle
