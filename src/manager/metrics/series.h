#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"
#include "core/market/market_view.h"

namespace heddle {

constexpr Duration kSeriesSpan = std::chrono::days(7);

// Figures over the last week, in a few thousand points. Each point holds until the next, and old
// neighbours are replaced by their mean over time.
template <std::size_t Columns>
class Series {
 public:
  using Values = std::array<double, Columns>;
  struct Point {
    Time at;
    Values values{};
  };

  static constexpr std::size_t kMostShown = 400;

  // Replaces the latest point, unless it is later than that.
  void add(Time at, const Values& values) {
    if (!points_.empty() && at <= points_.back().at) {
      points_.back().values = values;
    } else if (points_.empty() || points_.back().values != values) {
      points_.push_back({.at = at, .values = values});
    }
    if (points_.size() >= compact_at_) compact(at);
  }

  // At most kMostShown points, from `from` or the first, and with one at `now`.
  [[nodiscard]] std::vector<Point> read(Time from, Time now) const {
    std::vector<Point> points(holding_at(from), points_.end());
    if (points.empty()) return points;
    points.front().at = std::max(points.front().at, from);
    if (points.back().at < now) points.push_back({.at = now, .values = points.back().values});
    if (points.size() <= kMostShown) return points;
    // A power of two keeps the buckets in place from one reading to the next.
    const auto range = static_cast<std::uint64_t>((points.back().at - points.front().at).count());
    const Duration width(std::bit_ceil((range / (kMostShown - 4)) + 1));
    return coarsen(points, [&](Time /*at*/) { return width; });
  }

  [[nodiscard]] std::size_t size() const { return points_.size(); }

 private:
  static constexpr std::size_t kAddedPerCompaction = 500;
  static constexpr std::int64_t kAgePerWidth = 200;
  static constexpr Duration kFinest{256};

  [[nodiscard]] auto holding_at(Time when) const {
    const auto next = std::ranges::upper_bound(points_, when, {}, &Point::at);
    return next == points_.begin() ? next : next - 1;
  }

  void compact(Time now) {
    points_ = coarsen({holding_at(now - kSeriesSpan), points_.cend()}, [&](Time at) {
      const Duration width = std::max((now - at) / kAgePerWidth, kFinest);
      return Duration(std::bit_floor(static_cast<std::uint64_t>(width.count())));
    });
    compact_at_ = points_.size() + kAddedPerCompaction;
  }

  // Joins the points that begin in one bucket. The last point stays as it is, and so does one that
  // outlasts two buckets, or a short burst would be smeared over the calm after it.
  static std::vector<Point> coarsen(std::span<const Point> points, const auto& width_at) {
    std::vector<Point> coarse;
    for (std::size_t first = 0; first < points.size();) {
      const Time at = points[first].at;
      const Duration width = width_at(at);
      const Time bucket_end = at - (at.time_since_epoch() % width) + width;
      std::size_t end = first + 1;
      while (end + 1 < points.size() && points[end].at < bucket_end &&
             points[end + 1].at - points[end].at <= 2 * width) {
        ++end;
      }
      coarse.push_back(end == first + 1 ? points[first]
                                        : mean(points.subspan(first, end - first + 1)));
      first = end;
    }
    return coarse;
  }

  // The last point only says when the others end.
  static Point mean(std::span<const Point> points) {
    Point joined = points.front();
    const double whole = to_seconds(points.back().at - joined.at);
    for (std::size_t i = 1; i + 1 < points.size(); ++i) {
      const double part = to_seconds(points[i + 1].at - points[i].at) / whole;
      for (std::size_t column = 0; column < Columns; ++column) {
        joined.values[column] += part * (points[i].values[column] - points.front().values[column]);
      }
    }
    return joined;
  }

  std::vector<Point> points_;
  std::size_t compact_at_ = kAddedPerCompaction;
};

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
