#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <utility>

#include "core/sched/ledger/room.h"

namespace heddle {

constexpr std::size_t kShapeClasses = 128;
using ShapeClass = std::uint8_t;
using ShapeSet = std::bitset<kShapeClasses>;

// What decides, apart from who asks, whether there is room for a task and whether limits allow it.
struct Need {
  Room shape;
  bool passes_holds = false;
  bool enters_exclusive = false;  // It may go on a node with an exclusive label.
  bool opens_job = false;         // It would be its job's first, under a limit on running jobs.
  bool is_master = false;
  Partition partition = kDefaultPartition;

  auto operator<=>(const Need&) const = default;
};

// Sorts the needs that wait into a few classes, so that a set of them is a few words, and one
// failure rules out every request of a class. While there are few needs each has a class of its
// own. Beyond that, similar ones share a class, which then stands for the least of them.
class ShapeTable {
 public:
  ShapeClass join(const Need& need);
  void leave(ShapeClass member);

  [[nodiscard]] const Need& least(ShapeClass member) const { return classes_[member].least; }
  // The classes that can have no room where this one has none.
  [[nodiscard]] const ShapeSet& at_least(ShapeClass member) const {
    return classes_[member].at_least;
  }
  [[nodiscard]] const ShapeSet& with_as_many_cores(ShapeClass member) const {
    return classes_[member].as_many_cores;
  }
  // The classes that need one of these kinds, as Room::kinds() gives them.
  [[nodiscard]] ShapeSet needing(unsigned kinds) const;
  [[nodiscard]] ShapeSet needing_more_than(Kind kind, std::int64_t amount) const;
  [[nodiscard]] const ShapeSet& passing_holds() const { return passing_holds_; }
  // Each class is in the lane of its partition. In the default one, that is the lane of the last
  // named resource that it needs, else of cores, else of memory.
  [[nodiscard]] const ShapeSet& in_lane(Kind lane) const { return lanes_[lane]; }
  // The classes that have no member in another partition.
  [[nodiscard]] const ShapeSet& only_in(Partition partition) const { return only_in_[partition]; }
  // The classes that have got a new meaning since the last take_changed().
  [[nodiscard]] const ShapeSet& changed() const { return changed_; }
  ShapeSet take_changed() { return std::exchange(changed_, {}); }

 private:
  struct Class {
    Need first;
    Need least;
    std::int64_t members = 0;
    ShapeSet at_least;
    ShapeSet as_many_cores;
  };

  [[nodiscard]] ShapeClass nearest_to(const Need& need) const;
  void set_least(ShapeClass member, const Need& least);

  std::array<Class, kShapeClasses> classes_;
  std::map<Need, ShapeClass> by_first_;
  std::size_t ever_used_ = 0;  // No class from here on has had a member.
  std::array<ShapeSet, kKinds> needing_;
  std::array<ShapeSet, kLanes> lanes_;
  std::array<ShapeSet, kMostPartitions + 1> only_in_;
  ShapeSet passing_holds_;
  ShapeSet changed_;
};

}  // namespace heddle
