#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <functional>
#include <optional>
#include <ranges>

#include "core/sched/order/order.h"

namespace heddle {

// The classes for which the present round has no more room.
struct RuledOut {
  ShapeSet for_all;
  ShapeSet past_share;  // For a leaf that they would take past its share of cores.
  // For a task whose time limit is above `longest`. These ascend, and each has the classes of
  // those before it too.
  struct IfLong {
    Duration longest{};
    ShapeSet classes;
  };
  boost::container::small_vector<IfLong, 8> if_long;

  void add_if_long(const ShapeSet& classes, Duration longest) {
    auto at = std::ranges::lower_bound(if_long, longest, {}, &IfLong::longest);
    if (at == if_long.end() || at->longest != longest) {
      const ShapeSet before = at == if_long.begin() ? ShapeSet() : std::prev(at)->classes;
      at = if_long.insert(at, {.longest = longest, .classes = before});
    }
    for (; at != if_long.end(); ++at) at->classes |= classes;
  }
  [[nodiscard]] ShapeSet for_time_limit(Duration limit) const {
    for (const IfLong& each : std::views::reverse(if_long)) {
      if (limit > each.longest) return each.classes;
    }
    return {};
  }

  void forget(const ShapeSet& classes) {
    for (ShapeSet* const set : {&for_all, &past_share}) *set &= ~classes;
    for (IfLong& each : if_long) each.classes &= ~classes;
  }
};

// Where a search for a turn looks.
struct Reach {
  QueueId top = kRootQueue;
  bool only_guaranteed = false;  // At the work that a guarantee beneath `top` puts first.
};

// Walks the Order for the requests that take their turns, one after another.
class TurnSearch {
 public:
  // Takes the request's turn, or returns false to let the search go on.
  using Judge = std::function<bool(Turn&)>;

  TurnSearch(Order& order, Ledger& ledger, const RuledOut& ruled_out, const Judge& judge,
             Reach reach)
      : order_(order), ledger_(ledger), ruled_out_(ruled_out), judge_(judge), reach_(reach) {}

  // The first request in order that is not ruled out and that the judge takes. The judge may rule
  // out more classes as it goes. It is not asked twice in a pass about a job that it has turned
  // down.
  std::optional<Turn> next();

 private:
  using Entry = Order::Entry;
  using Summary = Order::Summary;
  using Line = Order::Line;
  using Path = boost::container::small_vector<OrderKey, 6>;

  [[nodiscard]] bool may_have(QueueId id, const ShapeSet& allowed, const Summary& part) const;
  [[nodiscard]] bool has_unbarred(QueueId id, ShapeSet left, const Summary& part) const;
  bool search_parent(QueueId id, const ShapeSet& allowed, bool only_guaranteed);
  bool search_leaf(QueueId id, const ShapeSet& allowed);
  std::optional<OrderKey> search_members(QueueId id, const ShapeSet& allowed);
  std::optional<OrderKey> search_started_idle(QueueId id, const ShapeSet& allowed);
  bool search_job(JobSlot slot, const ShapeSet& allowed);
  [[nodiscard]] const Entry* find_lagging(QueueId id, const Entry& first) const;

  Order& order_;
  Ledger& ledger_;
  const RuledOut& ruled_out_;
  const Judge& judge_;
  Reach reach_;
  Kind lane_ = 0;
  Turn turn_;
  Path path_;  // From the job up, once a turn has been found in the lane.
  Path best_path_;
};

}  // namespace heddle
