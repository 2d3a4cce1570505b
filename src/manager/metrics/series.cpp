#include "manager/metrics/series.h"

namespace heddle {

void MarketHistory::add(Time at, const MarketView& market) {
  std::array<const AccountView*, kMostQueues> seated{};
  std::vector<const AccountView*> others;
  for (const AccountView& account : market.accounts) {
    const auto* const place = std::ranges::find(places_, account.queue, &Place::queue);
    if (place == places_.end()) {
      others.push_back(&account);
    } else {
      seated.at(static_cast<std::size_t>(place - places_.begin())) = &account;
    }
  }
  decltype(series_)::Values values{};
  for (std::size_t i = 0; i < kMostQueues; ++i) {
    if (seated[i] == nullptr) {
      places_[i] = {.since = at};
      const auto top = std::ranges::max_element(others, {}, &AccountView::bid);
      if (top == others.end()) continue;
      seated[i] = *top;
      places_[i].queue = seated[i]->queue;
      others.erase(top);
    }
    values[2 * i] = static_cast<double>(100 * seated[i]->share) / kWholeShare;
    values[(2 * i) + 1] = to_credits(seated[i]->balance);
  }
  values.back() = to_credits(market.price);
  series_.add(at, values);
}

std::vector<MarketHistory::Point> MarketHistory::read(Time from, Time now) const {
  std::vector<Point> points;
  for (const auto& [at, values] : series_.read(from, now)) {
    Point& point = points.emplace_back(Point{.at = at, .price = values.back()});
    for (std::size_t i = 0; i < kMostQueues; ++i) {
      if (places_[i].queue.empty() || at < places_[i].since) continue;
      point.accounts[places_[i].queue] = {.share_percent = values[2 * i],
                                          .balance = values[(2 * i) + 1]};
    }
  }
  return points;
}

}  // namespace heddle
