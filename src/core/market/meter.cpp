#include "core/market/meter.h"

#include <algorithm>

namespace heddle {

void Meter::restart(const std::vector<Money>& bids) {
  lines_.resize(bids.size());
  price_ = 0;
  for (std::size_t id = 0; id < bids.size(); ++id) {
    lines_[id] = {.bid = bids[id], .use = lines_[id].use};
    if (lines_[id].use.is_busy) price_ += bids[id];
  }
  elapsed_ = all_settled_ = {};
}

void Meter::advance(Time now) {
  elapsed_ += std::max(now - last_seen_.value_or(now), Duration::zero());
  last_seen_ = now;
}

void Meter::observe(AccountId id, const Use& use) {
  Line& line = line_of(id);
  const auto price = static_cast<double>(price_);
  settle(line, price);
  if (line.bid > 0 && use.is_busy != line.use.is_busy) {
    if (std::exchange(all_settled_, elapsed_) != elapsed_) {
      for (Line& each : lines_) settle(each, price);
    }
    price_ += use.is_busy ? line.bid : -line.bid;
  }
  line.use = use;
}

void Meter::add_cpu(AccountId id, double cluster_ms) { line_of(id).cpu_ms += cluster_ms; }

double Meter::owed_ms(AccountId id) {
  Line& line = line_of(id);
  settle(line, static_cast<double>(price_));
  if (line.running_ms == 0) return 0;
  const double mean_price = line.price_ms / line.running_ms;
  const double for_cpu = line.cpu_ms * mean_price / static_cast<double>(line.bid);
  return std::max(line.owed_for_room_ms, std::min(for_cpu, line.running_ms));
}

Money Meter::bid_of(AccountId id) const {
  return raw(id) < lines_.size() ? lines_[raw(id)].bid : 0;
}

Use Meter::use_of(AccountId id) const {
  return raw(id) < lines_.size() ? lines_[raw(id)].use : Use{};
}

Meter::Line& Meter::line_of(AccountId id) {
  if (raw(id) >= lines_.size()) lines_.resize(raw(id) + 1);
  return lines_[raw(id)];
}

void Meter::settle(Line& line, double price) const {
  const auto span = static_cast<double>((elapsed_ - std::exchange(line.settled, elapsed_)).count());
  if (!line.use.runs || line.bid == 0) return;
  line.owed_for_room_ms +=
      span * std::min(1.0, line.use.held * price / static_cast<double>(line.bid));
  line.running_ms += span;
  line.price_ms += span * price;
}

}  // namespace heddle
