#include "sched/shape_table.h"

#include <algorithm>

namespace heddle {
namespace {

double distance(const Need& one, const Need& other) {
  constexpr double kAnotherSort = 10;
  const bool same_sort = one.passes_holds == other.passes_holds &&
                         one.opens_job == other.opens_job && one.is_master == other.is_master &&
                         one.shape.kinds() == other.shape.kinds();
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
    classes_[member].first = need;
    set_least(member, need);
  } else {
    member = nearest_to(need);
    Need least = classes_[member].least;
    least.shape.lower_to(need.shape);
    least.passes_holds = least.passes_holds || need.passes_holds;
    least.opens_job = least.opens_job && need.opens_job;
    least.is_master = least.is_master && need.is_master;
    if (least != classes_[member].least) set_least(member, least);
  }
  ++classes_[member].members;
  return member;
}

void ShapeTable::leave(ShapeClass member) {
  if (--classes_[member].members == 0) by_first_.erase(classes_[member].first);
}

ShapeSet ShapeTable::at_least(const Need& need) const {
  ShapeSet found;
  for (const auto& [first, member] : by_first_) {
    const Need& other = classes_[member].least;
    if (need.shape.fits_in(other.shape) && (need.passes_holds || !other.passes_holds)) {
      found.set(member);
    }
  }
  return found;
}

ShapeSet ShapeTable::needing(unsigned kinds) const {
  ShapeSet found;
  for (Kind kind = 0; kind < kKinds; ++kind) {
    if ((kinds >> kind & 1U) != 0) found |= needing_[kind];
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
  for (Kind kind = 0; kind < kKinds; ++kind) needing_[kind][member] = least.shape[kind] > 0;
  changed_.set(member);
}

}  // namespace heddle
