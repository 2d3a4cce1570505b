#include "core/sched/ledger/shape_table.h"

#include <algorithm>

namespace heddle {
namespace {

double distance(const Need& one, const Need& other) {
  constexpr double kAnotherSort = 10;
  const bool same_sort =
      one.passes_holds == other.passes_holds && one.enters_exclusive == other.enters_exclusive &&
      one.opens_job == other.opens_job && one.is_master == other.is_master &&
      one.partition == other.partition && one.shape.kinds() == other.shape.kinds();
  double sum = same_sort ? 0 : kAnotherSort;
  for (Kind kind = 0; kind < kKinds; ++kind) {
    const auto [less, more] = std::minmax(one.shape.of[kind], other.shape.of[kind]);
    if (less != more) sum += static_cast<double>(more - less) / static_cast<double>(more);
  }
  return sum;
}

}  // namespace

ShapeClass ShapeTable::join(const Need& need) {
  ShapeClass member = 0;
  if (const auto found = by_first_.find(need); found != by_first_.end()) {
    member = found->second;
  } else if (by_first_.size() < kShapeClasses) {
    while (classes_[member].members > 0) ++member;
    by_first_.emplace(need, member);
    ever_used_ = std::max(ever_used_, by_first_.size());
    only_in_[classes_[member].first.partition].reset(member);
    only_in_[need.partition].set(member);
    classes_[member].first = need;
    set_least(member, need);
  } else {
    member = nearest_to(need);
    Need least = classes_[member].least;
    least.shape.lower_to(need.shape);
    least.passes_holds = least.passes_holds || need.passes_holds;
    least.enters_exclusive = least.enters_exclusive || need.enters_exclusive;
    least.opens_job = least.opens_job && need.opens_job;
    least.is_master = least.is_master && need.is_master;
    if (least != classes_[member].least) set_least(member, least);
    if (need.partition != least.partition && only_in_[least.partition][member]) {
      only_in_[least.partition].reset(member);
      changed_.set(member);
    }
  }
  ++classes_[member].members;
  return member;
}

void ShapeTable::leave(ShapeClass member) {
  if (--classes_[member].members == 0) by_first_.erase(classes_[member].first);
}

ShapeSet ShapeTable::needing(unsigned kinds) const {
  ShapeSet found;
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if ((kinds >> kind & 1U) != 0) found |= needing_[kind];
  }
  return found;
}

ShapeSet ShapeTable::needing_more_than(Kind kind, std::int64_t amount) const {
  ShapeSet found;
  for (std::size_t member = 0; member < ever_used_; ++member) {
    found[member] = classes_[member].least.shape[kind] > std::max<std::int64_t>(amount, 0);
  }
  return found;
}

ShapeClass ShapeTable::nearest_to(const Need& need) const {
  std::array<double, kShapeClasses> distances{};
  std::ranges::transform(classes_, distances.begin(),
                         [&](const Class& each) { return distance(need, each.first); });
  return static_cast<ShapeClass>(std::ranges::min_element(distances) - distances.begin());
}

void ShapeTable::set_least(ShapeClass member, const Need& least) {
  classes_[member].least = least;
  Kind lane = least.shape[kCoreKind] > 0 ? kCoreKind : kMemoryKind;
  for (Kind kind = kFirstNamedKind; kind < kKinds; ++kind) {
    lane = least.shape[kind] > 0 ? kind : lane;
  }
  if (least.partition != kDefaultPartition) lane = lane_of_partition(least.partition);
  for (Kind kind = 0; kind < kKinds; ++kind) needing_[kind][member] = least.shape[kind] > 0;
  for (Kind each = 0; each < kLanes; ++each) lanes_[each][member] = each == lane;
  passing_holds_[member] = least.passes_holds;
  changed_.set(member);
  const auto relate = [&](std::size_t low, std::size_t high) {
    const Need& less = classes_[low].least;
    const Need& more = classes_[high].least;
    classes_[low].at_least[high] = less.shape.fits_in(more.shape) &&
                                   (less.passes_holds || !more.passes_holds) &&
                                   (less.enters_exclusive || !more.enters_exclusive);
    classes_[low].as_many_cores[high] = more.shape[kCoreKind] >= less.shape[kCoreKind];
  };
  for (std::size_t other = 0; other < ever_used_; ++other) {
    relate(member, other);
    relate(other, member);
  }
}

}  // namespace heddle
