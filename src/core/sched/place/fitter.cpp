#include "core/sched/place/fitter.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <tuple>

namespace heddle {
namespace {

// The unusual ways look at every node for every task.
constexpr std::int64_t kMostLooksInAWay = 1'000'000;

// Where fewer nodes fit, the tightest is kept: the roomier ones are scarce, and large shapes need
// them.
constexpr int kNodesCompared = 32;
// A unit is of use while it has this much of its even part of the node's cores and memory.
constexpr double kUsablePart = 0.5;

double count_stranded(const NodeIndex::Node& node, const Room& shape) {
  const Room left = node.free - shape;
  const auto part_left = [&](Kind kind) {
    return static_cast<double>(left[kind]) /
           std::max(static_cast<double>(node.capacity[kind]), 1.0);
  };
  const double usable = std::min(part_left(kCoreKind), part_left(kMemoryKind)) / kUsablePart;
  double stranded = 0;
  for (Kind kind = kFirstNamedKind; kind < kKinds; ++kind) {
    stranded += std::max(part_left(kind) - usable, 0.0) * static_cast<double>(node.capacity[kind]);
  }
  return stranded;
}

// How many tasks of this load, one after another, would each find some CPU to spare on the node.
std::int64_t count_with_spare_cpu(const NodeIndex::Node& node, std::int64_t load_millicores) {
  if (load_millicores == 0) return kUnlimited;
  return (std::max<std::int64_t>(node.spare_millicores(), 0) + load_millicores - 1) /
         load_millicores;
}

// As NodeIndex::find(), for a shape with named resources. The tightest node may be left with GPUs
// but too few cores or too little memory to use them. Where many nodes fit, a better one is taken.
std::optional<NodeId> find_without_stranding(NodeIndex& nodes, const Room& shape,
                                             const auto& accept) {
  std::optional<NodeId> tightest;
  NodeId best{};
  double least = 0;
  int compared = 0;
  const auto compare = [&](NodeId node) {
    if (!accept(node)) return false;
    const double stranded = count_stranded(nodes[node], shape);
    if (!tightest || stranded < least) {
      best = node;
      least = stranded;
    }
    tightest = tightest.value_or(node);
    return ++compared == kNodesCompared || (least == 0 && best == tightest);
  };
  return nodes.find(shape, compare) ? best : tightest;
}

}  // namespace

std::vector<std::uint32_t> gang_order(const Ledger& ledger, const JobAccount& job) {
  std::vector<std::uint32_t> order(job.groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t group) {
    const GroupSpec& wanted = job.job->spec.groups[group];
    return std::tuple(!wanted.with.empty(), !wanted.with.empty() && wanted.tags.empty(),
                      wanted.labels.empty(), -ledger.dominant(job.groups[group].need.shape).second);
  });
  return order;
}

Fitter::Fitter(Ledger& ledger, const Claims& claims, JobSlot slot, Time now)
    : ledger_(ledger),
      claims_(claims),
      slot_(slot),
      job_(ledger.jobs[slot]),
      now_(now),
      check_(ledger, job_, claims, now) {}

void Fitter::try_shunning(const auto& succeeds) {
  shunned_ = job_.failed_nodes;
  while (!shunned_.empty() && !succeeds()) shunned_ = shunned_.subspan(1);
  shunned_ = {};
  waits_for_preferred_ = false;
}

std::optional<NodeId> Fitter::find(std::uint32_t group) {
  std::optional<NodeId> node = find_best(group);
  if (!node || job_.gang_size > 0 || std::ranges::count(job_.failed_nodes, *node) == 0) return node;
  try_shunning([&] {
    const std::optional<NodeId> other = find_best(group);
    if (other) node = other;
    return other.has_value();
  });
  return node;
}

std::optional<NodeId> Fitter::find_best(std::uint32_t group) {
  if (!job_.groups[group].has_rules) return find_anywhere(group);
  const JobSpec& spec = job_.job->spec;
  std::vector<NodeId> preferred;
  for (const std::string& name : spec.groups[group].prefer_nodes) {
    const std::optional<NodeId> node = ledger_.places.find_node(name);
    if (node && heeds_preferences_ && !is_shunned(*node)) preferred.push_back(*node);
  }
  if (const std::optional<NodeId> node = best_of(group, preferred)) return node;

  std::optional<NodeId> node;
  if (spec.prefer_near && (!spec.near || spec.prefer_near < spec.near)) {
    node = find_close(group, *spec.prefer_near, job_.preferred_places);
  } else if (spec.near) {
    node = find_close(group, *spec.near, job_.near_places);
  } else {
    node = find_anywhere(group);
  }
  const auto is_worth_a_wait = [&](NodeId id) {
    return check_.fits_once_freed({.group = group, .node = id}, job_.groups[group].need.shape);
  };
  if (node && job_.waiting_since && now_ < *job_.waiting_since + kLocalityWait &&
      std::ranges::any_of(preferred, is_worth_a_wait)) {
    waits_for_preferred_ = true;
    return std::nullopt;
  }
  return node;
}

std::optional<NodeId> Fitter::find_sparing(std::uint32_t group) {
  const std::optional<NodeId> best = find(group);
  const JobSpec& spec = job_.job->spec;
  if (!best || !claims_.was_held(*best, job_.job->id) || spec.near || spec.prefer_near ||
      !spec.groups[group].prefer_nodes.empty()) {
    return best;
  }
  spares_ = true;
  const std::optional<NodeId> other = find(group);
  spares_ = false;
  // Sparing it is not worth a node whose GPUs could then not be used.
  const auto has_named = [&](NodeId id) {
    return ledger_.nodes[id].capacity.kinds() >> kFirstNamedKind != 0;
  };
  return other && (has_named(*best) || !has_named(*other)) ? other : best;
}

std::optional<NodeId> Fitter::find_anywhere(std::uint32_t group) {
  if (way_ == Way::kUsual) {
    const Room& shape = job_.groups[group].need.shape;
    const auto accept = [&](NodeId node) {
      prefetch(ledger_.tasks[raw(node)]);  // The first node that is asked is usually the one.
      ledger_.nodes.prefetch_node(node);
      return accepts(group, node);
    };
    return shape.has_named() ? find_without_stranding(ledger_.nodes, shape, accept)
                             : ledger_.nodes.find(shape, accept);
  }
  return best_of(group, ledger_.nodes.ids());
}

std::optional<NodeId> Fitter::find_close(std::uint32_t group, Scope scope,
                                         const Tally<Place>& used) {
  const auto& members = ledger_.places.members(scope);
  const bool is_bound = scope == job_.job->spec.near;
  if (is_bound && job_.pinned) return next_of(group, members[*job_.pinned]);
  for (const auto& [place, tasks] : used) {
    if (const std::optional<NodeId> node = best_of(group, members[place])) return node;
  }
  if (is_bound && !used.empty()) return std::nullopt;
  // Places that each take only a part stay in their order as they fill, so they are not ranked
  // anew.
  while (!ranking_.empty() && ranking_.back().tasks > 0 &&
         ranking_.back().tasks < job_.groups[group].waiting) {
    const Place place = ranking_.back().place;
    ranking_.pop_back();
    if (const std::optional<NodeId> node = best_of(group, members[place])) return node;
  }
  ranking_ = rank_places(scope);
  std::ranges::reverse(ranking_);
  for (const Ranked& ranked : std::views::reverse(ranking_)) {
    if (ranked.tasks == 0) break;
    if (const std::optional<NodeId> node = best_of(group, members[ranked.place])) return node;
  }
  return std::nullopt;
}

std::optional<NodeId> Fitter::best_of(std::uint32_t group, std::span<const NodeId> nodes) const {
  const Room& shape = job_.groups[group].need.shape;
  // The node that packing chose last is only fuller now, and so still the best.
  if (last_ && last_->group == group && way_ == Way::kUsual && NodeIndex::packs(shape) &&
      std::ranges::binary_search(nodes, last_->node) && accepts(group, last_->node)) {
    return last_->node;
  }
  const Kind kind = ledger_.dominant(shape).first;
  std::optional<std::pair<NodeKey, NodeId>> best;
  for (const NodeId id : nodes) {
    const NodeIndex::Node& node = ledger_.nodes[id];
    const std::pair rank(
        way_ == Way::kUsual
            ? NodeIndex::key_of(node, NodeIndex::packs(shape))
            : NodeKey{way_ == Way::kTight ? node.free[kind] : -node.free[kind], node.named_kinds},
        id);
    if ((!best || rank < *best) && accepts(group, id)) best = rank;
  }
  return best ? std::optional(best->second) : std::nullopt;
}

// As best_of(), without a look at each node for each of a gang's tasks: between two of them, only
// the node that took the first has changed.
std::optional<NodeId> Fitter::next_of(std::uint32_t group, std::span<const NodeId> nodes) {
  if (job_.gang_size == 0 || way_ != Way::kUsual ||
      !job_.job->spec.groups[group].prefer_nodes.empty()) {
    return best_of(group, nodes);
  }
  const auto push = [&, packs = NodeIndex::packs(job_.groups[group].need.shape)](NodeId id) {
    heap_.emplace_back(NodeIndex::key_of(ledger_.nodes[id], packs), id);
    std::ranges::push_heap(heap_, std::greater{});
  };
  if (last_ && last_->group == group) {
    push(last_->node);
  } else {
    heap_.clear();
    std::ranges::for_each(nodes, push);
  }
  while (!heap_.empty()) {
    std::ranges::pop_heap(heap_, std::greater{});
    const NodeId best = heap_.back().second;
    heap_.pop_back();
    if (accepts(group, best)) return best;
  }
  return std::nullopt;
}

Fitter::Fit Fitter::count_room(std::uint32_t group, std::span<const NodeId> nodes) const {
  const GroupSpec& wanted = job_.job->spec.groups[group];
  const Request& request = job_.groups[group];
  const Room& shape = request.need.shape;
  std::int64_t tasks = 0;
  std::int64_t on_others = 0;
  std::int64_t left_by_plain = request.waiting;
  for (const NodeId id : nodes) {
    const NodeIndex::Node& node = ledger_.nodes[id];
    // A gang may bring the company that the group needs.
    if (wanted.with.empty() ? !accepts(group, id) : !node.open || !shape.fits_in(node.free)) {
      continue;
    }
    std::int64_t here = wanted.spread ? 1 : wanted.max_per_node.value_or(kUnlimited);
    for (Kind kind = 0; kind < kKinds; ++kind) {
      if (shape[kind] > 0) here = std::min(here, node.free[kind] / shape[kind]);
    }
    tasks += here;
    if (node.named_kinds > 0) {
      on_others += here;
    } else {
      left_by_plain -= std::min(here, count_with_spare_cpu(node, request.load_millicores));
    }
  }
  return {
      .tasks = tasks,
      .stranding = shape.has_named() ? 0 : std::clamp<std::int64_t>(left_by_plain, 0, on_others)};
}

std::vector<Fitter::Ranked> Fitter::rank_places(Scope scope) const {
  std::vector<Ranked> ranking;
  for (const std::vector<NodeId>& nodes : ledger_.places.members(scope)) {
    Ranked ranked{.place = static_cast<Place>(ranking.size()), .takes_all = true};
    std::int64_t room = 0;
    Room wanted;
    for (std::uint32_t group = 0; group < job_.groups.size(); ++group) {
      const Request& request = job_.groups[group];
      if (request.waiting == 0) continue;
      const auto [fit, stranding] = count_room(group, nodes);
      ranked.stranding += stranding;
      ranked.takes_all = ranked.takes_all && fit >= request.waiting;
      ranked.tasks += std::min(fit, request.waiting);
      room += fit;
      wanted += request.need.shape * request.waiting;
    }
    if (ranked.takes_all && job_.groups.size() > 1) {
      Room free;
      for (const NodeId id : nodes) free += ledger_.nodes[id].free;
      ranked.takes_all = wanted.fits_in(free);
    }
    if (ranked.takes_all) ranked.tasks = room;
    ranking.push_back(ranked);
  }
  std::ranges::stable_sort(ranking, {}, [](const Ranked& ranked) {
    return ranked.takes_all ? std::tuple(false, ranked.stranding, ranked.tasks)
                            : std::tuple(true, -ranked.tasks, ranked.stranding);
  });
  return ranking;
}

std::vector<Spot> Fitter::fit_gang() {
  std::vector<Spot> spots = fit_best();
  if (job_.failed_nodes.empty() || std::ssize(spots) < job_.gang_size) return spots;
  try_shunning([&] {
    std::vector<Spot> others = fit_best();
    const bool is_whole = std::ssize(others) == job_.gang_size;
    if (is_whole) spots = std::move(others);
    return is_whole;
  });
  return spots;
}

std::vector<Spot> Fitter::fit_best() {
  std::vector<Spot> best;
  if (const std::optional<Scope> near = job_.job->spec.near) {
    for (const Ranked& ranked : rank_places(*near)) {
      // One that cannot take all is tried only to say how many fit.
      if (!ranked.takes_all && (!best.empty() || ranked.tasks == 0)) break;
      job_.pinned = ranked.place;
      if (std::vector<Spot> spots = try_each_way(); spots.size() > best.size()) {
        best = std::move(spots);
      }
      if (std::ssize(best) == job_.gang_size) break;
    }
    job_.pinned.reset();
  } else {
    best = try_each_way();
  }
  if (std::ssize(best) < job_.gang_size && !waits_for_preferred_) {
    if (std::vector<Spot> spots = try_claimed_spots(); !spots.empty()) best = std::move(spots);
  }
  std::ranges::stable_sort(best, {}, &Spot::group);
  return best;
}

std::vector<Spot> Fitter::try_each_way() {
  heeds_preferences_ = !ledger_.is_bare;
  std::vector<Spot> best = try_gang();
  if (std::exchange(heeds_preferences_, false) && std::ssize(best) < job_.gang_size &&
      !waits_for_preferred_ && job_.prefers_nodes()) {
    best = try_gang();
  }
  const auto nodes = static_cast<std::int64_t>(
      job_.pinned ? ledger_.places.members(*job_.job->spec.near)[*job_.pinned].size()
                  : ledger_.nodes.size());
  if (job_.groups.size() == 1 || waits_for_preferred_ ||
      nodes * job_.gang_size > kMostLooksInAWay) {
    return best;
  }
  for (const Way way : {Way::kTight, Way::kAbreast}) {
    if (std::ssize(best) == job_.gang_size) break;
    way_ = way;
    if (std::vector<Spot> spots = try_gang(); spots.size() > best.size()) best = std::move(spots);
  }
  way_ = Way::kUsual;
  return best;
}

std::vector<Spot> Fitter::try_gang() {
  std::vector<Spot> spots;
  std::vector<std::uint32_t> unfinished = gang_order(ledger_, job_);
  while (!unfinished.empty()) {
    std::erase_if(unfinished, [&](std::uint32_t group) {
      while (take_next(group, spots)) {
        if (way_ == Way::kAbreast) return false;
      }
      return true;
    });
  }
  give_back(spots);
  return spots;
}

// The rules of thumb may miss the packing for which room was held.
std::vector<Spot> Fitter::try_claimed_spots() {
  std::vector<Spot> spots;
  for (const Spot& spot : job_.claimed_spots) {
    if (!accepts(spot.group, spot.node)) break;
    take(spot, spots);
  }
  give_back(spots);
  return std::ssize(spots) == job_.gang_size ? spots : std::vector<Spot>{};
}

void Fitter::take(Spot spot, std::vector<Spot>& spots) {
  Request& request = job_.groups[spot.group];
  --request.waiting;
  ledger_.take_room(spot.node, slot_, spot.group, 1);
  if (claims_.is_held(spot.node)) taken_from_held_[spot.node] += request.need.shape;
  last_ = spots.emplace_back(spot);
}

void Fitter::give_back(const std::vector<Spot>& spots) {
  for (const Spot& spot : spots) {
    ledger_.take_room(spot.node, slot_, spot.group, -1);
    ++job_.groups[spot.group].waiting;
  }
  taken_from_held_.clear();
  ranking_.clear();
  last_.reset();
}

bool Fitter::take_next(std::uint32_t group, std::vector<Spot>& spots) {
  const std::optional<NodeId> node = job_.groups[group].waiting > 0 ? find(group) : std::nullopt;
  if (!node) return false;
  take({.group = group, .node = *node}, spots);
  return true;
}

}  // namespace heddle
