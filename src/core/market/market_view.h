#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "core/model/market.h"

namespace heddle {

// Shares are in millionths of the whole.
constexpr std::int64_t kWholeShare = 1'000'000;

enum class RateSource : std::uint8_t { kDefault, kSet, kFile };
NAMES_OF(RateSource, "default", "set", "file");

struct AccountView {
  AccountId id{};
  std::string queue;
  Money balance = 0;
  Money rate = 0;  // What it asks to bid.
  RateSource source = RateSource::kDefault;
  Money bid = 0;  // Its effective rate, and so its weight, since the last tick.
  std::int64_t share = 0;
  bool is_busy = false;
  Money last_charge = 0;
  // How many more ticks can charge it, if each takes its whole rate. None if there is no end.
  std::optional<std::int64_t> ticks_left;
};

struct MarketView {
  std::string queue;
  MoneySum price = 0;                 // Of the whole cluster, for an interval.
  std::vector<AccountView> accounts;  // Of the members, in the config's order.
};

// What a new rate would come to at the next tick, if all queues went on as they are.
struct RatePreview {
  Time starts;
  AccountView account;
  MoneySum price = 0;
  std::int64_t share_if_busy = 0;
  // If it pays its whole bid at each tick. In seconds, since it may be too far off for a Time.
  std::optional<double> runs_out_s;
};

}  // namespace heddle
