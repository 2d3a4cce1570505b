#include "core/sched/order/filling.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

// What a contender has is a piecewise-linear function of how far its parent has risen. So each pass
// adds up those paths from the leaves to the root, cuts them at the limits, and reads the shares
// off from the root down. Contenders that need nothing that has run out go on in a further pass.

namespace heddle {
namespace {

double demand_factor(const Ledger& ledger, const QueueRules& parent, const Room& demand) {
  if (parent.demand_weight == DemandWeight::kNone) return 1;
  double mib =
      ledger.dominant(demand).second * static_cast<double>(ledger.nodes.total()[kMemoryKind]);
  if (parent.demand_cap_mib) mib = std::min(mib, static_cast<double>(*parent.demand_cap_mib));
  mib = std::max(mib, 1.0);
  if (parent.demand_weight == DemandWeight::kLog) return std::log2(1 + mib);
  return parent.demand_weight == DemandWeight::kSqrt ? std::sqrt(mib) : mib;
}

constexpr double kTolerance = 1e-7;
// Makes a level rise with every gain, not only with one in the dominant resource.
constexpr double kTieBreak = 1e-7;
constexpr int kMostPasses = 2 * kKinds;

struct Point {
  Parts has{};
  double inner = 0;  // The level of its children there or, without any, the part of its demand.
  double level = 0;  // Its own, among its siblings.
};
using Path = std::vector<Point>;

double between(double from, double to, double part) { return from + ((to - from) * part); }

Point between(const Point& from, const Point& to, double part) {
  Point point{.inner = between(from.inner, to.inner, part)};
  for (Kind kind = 0; kind < kKinds; ++kind) {
    point.has[kind] = between(from.has[kind], to.has[kind], part);
  }
  return point;
}

double sum_of(const Parts& parts) { return std::accumulate(parts.begin(), parts.end(), 0.0); }

// How far along the step the first resource that has a bound above 0 reaches it; 1 if none does.
double reach(const Point& from, const Point& to, const Parts& bound, bool zero_binds) {
  double part = 1;
  for (Kind kind = 0; kind < kKinds; ++kind) {
    const double gain = to.has[kind] - from.has[kind];
    if (gain > kTolerance * kTolerance && (zero_binds || bound[kind] > 0)) {
      part = std::min(part, (bound[kind] - from.has[kind]) / gain);
    }
  }
  return std::max(part, 0.0);
}

void cut_at(Path& path, const Parts& limit) {
  for (std::size_t i = 1; i < path.size(); ++i) {
    if (const double part = reach(path[i - 1], path[i], limit, /*zero_binds=*/true); part < 1) {
      path[i] = between(path[i - 1], path[i], part);
      path.resize(i + 1);
    }
  }
}

double part_of(const Parts& has, const Parts& guarantee) {
  double most = 0;
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if (guarantee[kind] > 0) most = std::max(most, has[kind] / guarantee[kind]);
  }
  return most;
}

// Levels below 0 are for guarantees. Returns how many points have one.
std::size_t level_guarantee(Path& path, const Parts& guarantee) {
  const double last = std::min(part_of(path.back().has, guarantee), 1.0);
  if (part_of(path.front().has, guarantee) >= last - kTolerance) return 0;
  std::size_t end = 1;
  while (part_of(path[end].has, guarantee) < last - kTolerance) ++end;
  const double part = reach(path[end - 1], path[end], guarantee, /*zero_binds=*/false);
  const Point met = between(path[end - 1], path[end], part);
  path.insert(path.begin() + static_cast<std::ptrdiff_t>(end), part < 1 ? 2 : 1, met);
  for (std::size_t i = 0; i <= end; ++i) {
    path[i].level = part_of(path[i].has, guarantee) - 2 + (kTieBreak * sum_of(path[i].has));
  }
  return end + 1;
}

class Filling {
 public:
  explicit Filling(const std::vector<Contender>& contenders)
      : contenders_(contenders),
        children_(contenders.size()),
        shares_(contenders.size()),
        spent_(contenders.size()),
        paths_(contenders.size()) {
    for (std::size_t id = 1; id < contenders.size(); ++id) {
      children_[contenders[id].parent].push_back(id);
    }
  }

  std::vector<Parts> run() {
    for (int pass = 0; pass < kMostPasses; ++pass) {
      find_spent();
      for (std::size_t id = contenders_.size(); id-- > 0;) trace(id);
      if (paths_[0].empty()) break;
      read_off();
    }
    return std::move(shares_);
  }

 private:
  void find_spent() {
    for (std::size_t id = 0; id < contenders_.size(); ++id) {
      spent_[id] = spent_[contenders_[id].parent];
      for (Kind kind = 0; kind < kKinds && !children_[id].empty(); ++kind) {
        if (shares_[id][kind] >= contenders_[id].limit[kind] * (1 - (10 * kTolerance))) {
          spent_[id] |= 1U << kind;
        }
      }
    }
  }

  // Leaves the path empty if the contender can rise no further.
  void trace(std::size_t id) {
    Path& path = paths_[id];
    path.clear();
    if (!children_[id].empty()) {
      level_children(id);
      add_up_children(id);
      cut_at(path, contenders_[id].limit);
      return;
    }
    const Parts& demand = contenders_[id].demand;
    for (Kind kind = 0; kind < kKinds; ++kind) {
      if (demand[kind] > 0 && (spent_[id] >> kind & 1U) != 0) return;
    }
    const double has = sum_of(shares_[id]);
    const double wants = sum_of(demand);
    if (has >= wants * (1 - kTolerance)) return;
    path = {{.has = shares_[id], .inner = has / wants}, {.has = demand, .inner = 1}};
  }

  // Each tier gets a range of levels of its own.
  void level_children(std::size_t id) {
    std::map<std::int64_t, double> tops;
    for (const std::size_t child : children_[id]) {
      Path& path = paths_[child];
      if (path.empty()) continue;
      const Standing& standing = contenders_[child].standing;
      for (std::size_t i = level_guarantee(path, contenders_[child].guarantee); i < path.size();
           ++i) {
        path[i].level = dominant(path[i].has, spent_[id]) / standing.weight;
      }
      tops[standing.tier] = std::max({tops[standing.tier], path.back().level, kTolerance});
    }
    std::map<std::int64_t, double> bases;
    for (const auto& [tier, top] : tops) {
      bases.emplace(tier, 2.0 * static_cast<double>(bases.size()));
    }
    for (const std::size_t child : children_[id]) {
      const std::int64_t tier = contenders_[child].standing.tier;
      for (Point& point : paths_[child]) {
        if (point.level >= 0) point.level = bases[tier] + (point.level / tops[tier]);
      }
    }
  }

  // What has run out no longer counts, or a contender that has much of it would get nothing else.
  static double dominant(const Parts& has, unsigned spent) {
    double most = 0;
    for (Kind kind = 0; kind < kKinds; ++kind) {
      if ((spent >> kind & 1U) == 0) most = std::max(most, has[kind]);
    }
    return most + (kTieBreak * sum_of(has));
  }

  void add_up_children(std::size_t id) {
    struct Bend {
      double level = 0;
      Parts slope{};
      int rising = 0;
    };
    std::vector<Bend> bends;
    for (const std::size_t child : children_[id]) {
      const Path& path = paths_[child];
      for (std::size_t i = 1; i < path.size(); ++i) {
        const double span = path[i].level - path[i - 1].level;
        if (span <= 0) continue;
        Bend start{.level = path[i - 1].level, .rising = 1};
        Bend end{.level = path[i].level, .rising = -1};
        for (Kind kind = 0; kind < kKinds; ++kind) {
          start.slope[kind] = (path[i].has[kind] - path[i - 1].has[kind]) / span;
          end.slope[kind] = -start.slope[kind];
        }
        bends.insert(bends.end(), {start, end});
      }
    }
    std::ranges::stable_sort(bends, {}, &Bend::level);

    Path& path = paths_[id];
    Parts slope{};
    int rising = 0;
    for (const Bend& bend : bends) {
      if (path.empty() || bend.level > path.back().inner) {
        Point point{.has = path.empty() ? shares_[id] : path.back().has, .inner = bend.level};
        if (!path.empty()) add_to(point.has, slope, bend.level - path.back().inner);
        path.push_back(point);
      }
      add_to(slope, bend.slope);
      rising += bend.rising;
      if (rising == 0) slope = {};  // Drops the rounding errors.
    }
  }

  void read_off() {
    std::vector<double> inner(contenders_.size(), -3);
    inner[0] = paths_[0].back().inner;
    for (std::size_t id = 1; id < contenders_.size(); ++id) {
      const Path& path = paths_[id];
      const double level = inner[contenders_[id].parent];
      if (path.empty() || level <= path.front().level) continue;
      const auto after =
          std::ranges::find_if(path, [&](const Point& at) { return at.level > level; });
      const Point& before = *(after - 1);
      const Point at =
          after == path.end()
              ? before
              : between(before, *after, (level - before.level) / (after->level - before.level));
      inner[id] = at.inner;
      if (children_[id].empty()) shares_[id] = at.has;
    }
    for (std::size_t id = contenders_.size(); id-- > 0;) {
      if (children_[id].empty()) continue;
      shares_[id] = {};
      for (const std::size_t child : children_[id]) add_to(shares_[id], shares_[child]);
    }
  }

  const std::vector<Contender>& contenders_;
  std::vector<std::vector<std::size_t>> children_;
  std::vector<Parts> shares_;
  // A bit for each resource that has run out at or above the contender.
  std::vector<unsigned> spent_;
  std::vector<Path> paths_;
};

// Divides the contender's limit among those beneath it, and lowers their demands to what they get.
// Cutting its path instead would also stop those that do not need what it has run out of. Returns
// their sum.
Parts fill_to_limit(std::vector<Contender>& contenders,
                    const std::vector<std::vector<std::size_t>>& children, std::size_t top) {
  std::vector<std::size_t> ids{top};
  std::vector<Contender> subtree{contenders[top]};
  subtree[0].parent = 0;
  for (std::size_t at = 0; at < ids.size(); ++at) {
    for (const std::size_t child : children[ids[at]]) {
      ids.push_back(child);
      subtree.emplace_back(contenders[child]).parent = at;
    }
  }
  const std::vector<Parts> shares = Filling(subtree).run();
  for (std::size_t at = 1; at < ids.size(); ++at) {
    if (children[ids[at]].empty()) contenders[ids[at]].demand = shares[at];
  }
  return shares[0];
}

}  // namespace

void add_to(Parts& sum, const Parts& more, double times) {
  for (Kind kind = 0; kind < kKinds; ++kind) sum[kind] += more[kind] * times;
}

Standing standing_of(const Ledger& ledger, const JobAccount& job, std::int64_t priority,
                     const Room& demand) {
  const QueueRules& rules = ledger.cluster.at(job.queue).rules;
  if (rules.policy != Policy::kFair) return {.tier = -priority};
  const double weight = demand_factor(ledger, rules, demand);
  if (rules.priority_mode == PriorityMode::kOrder) return {.tier = -priority, .weight = weight};
  const auto level = static_cast<double>(priority);
  return {.weight = level >= 0 ? weight * (1 + level) : weight / (1 - level)};
}

Standing standing_of(const Ledger& ledger, QueueId queue, Partition partition, Room demand) {
  const QueueSpec& spec = ledger.cluster.at(queue);
  if (spec.weight == 0) return {.tier = 1};
  const QueueAccount& account = ledger.queue(queue);
  const double weight =
      std::clamp(spec.weight / account.weight_unit, 1 / kWeightRange, kWeightRange);
  const QueueRules& parent = ledger.cluster.at(spec.parent).rules;
  if (parent.demand_weight == DemandWeight::kNone) return {.weight = weight};
  demand.lower_to(account.in(partition).limit);
  return {.weight = weight * demand_factor(ledger, parent, demand)};
}

std::vector<Parts> fill(std::vector<Contender> contenders) {
  std::vector<std::vector<std::size_t>> children(contenders.size());
  for (std::size_t id = 1; id < contenders.size(); ++id) {
    children[contenders[id].parent].push_back(id);
  }
  std::vector<Parts> demands(contenders.size());
  std::vector<Parts> guaranteed(contenders.size());
  for (std::size_t id = contenders.size() - 1; id > 0; --id) {
    Contender& contender = contenders[id];
    add_to(demands[id], contender.demand);
    bool binds = false;
    for (Kind kind = 0; kind < kKinds && !children[id].empty(); ++kind) {
      binds = binds || contender.limit[kind] <
                           std::min(demands[id][kind], contenders[contender.parent].limit[kind]);
    }
    if (binds) demands[id] = fill_to_limit(contenders, children, id);
    for (Kind kind = 0; kind < kKinds; ++kind) {
      double& guarantee = contender.guarantee[kind];
      if (contender.passes_guarantees_on) guarantee = std::min(guarantee, guaranteed[id][kind]);
      guaranteed[contender.parent][kind] += std::min(guarantee, demands[id][kind]);
    }
    add_to(demands[contender.parent], demands[id]);
    // Its demand keeps it within its limit now.
    if (!children[id].empty()) contender.limit.fill(2);
  }
  return Filling(contenders).run();
}

}  // namespace heddle
