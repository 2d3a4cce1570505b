#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/resources.h"

namespace heddle {

// A resource, by its position in a Room. Named resources follow these three.
using Kind = std::size_t;
constexpr Kind kCoreKind = 0;    // In millicores.
constexpr Kind kMemoryKind = 1;  // In MiB.
constexpr Kind kSlotKind = 2;    // A node's max_tasks, which counts toward no share or limit.
constexpr Kind kFirstNamedKind = 3;
constexpr Kind kKinds = kFirstNamedKind + kMostNamedResources;

// The nodes with a label on which some queue has a `label_min`, and the tasks that ask for that
// label. Each partition is shared out, and limited, by itself.
using Partition = std::uint8_t;
constexpr Partition kDefaultPartition = 0;  // All other nodes and tasks.

// The order has a lane for each resource of the default partition, and then one for each other.
constexpr Kind kLanes = kKinds + kMostPartitions;
constexpr Kind lane_of_partition(Partition partition) { return kKinds + partition - 1; }
constexpr Partition partition_of_lane(Kind lane) {
  return lane < kKinds ? kDefaultPartition : static_cast<Partition>(lane - kKinds + 1);
}

// Far above any real amount, and far enough below overflow to take sums.
constexpr std::int64_t kUnlimited = std::int64_t{1} << 60;

// Rounds down, but not for the error in a product such as 0.29 x 100.
constexpr std::int64_t whole_units(double amount) {
  return static_cast<std::int64_t>(std::min(amount + 1e-6, static_cast<double>(kUnlimited)));
}

// An amount of every resource, in the fixed form that the hot paths need. Its loops are unrolled,
// which -O2 alone does not do.
struct Room {
  std::array<std::int64_t, kKinds> of{};

  static Room each(std::int64_t amount) {
    Room room;
    room.of.fill(amount);
    return room;
  }

  std::int64_t& operator[](Kind kind) { return of[kind]; }
  std::int64_t operator[](Kind kind) const { return of[kind]; }

  // The first resource that `room` has too little of. Free room can be negative, after a node or a
  // limit shrinks. That stops only those who need some of it.
  [[nodiscard]] std::optional<Kind> lack_in(const Room& room) const {
    for (Kind kind = 0; kind < kKinds; ++kind) {
      if (of[kind] > room[kind] && of[kind] > 0) return kind;
    }
    return std::nullopt;
  }
  // Whether there is none. It goes by sign bits, which takes no branch.
  [[nodiscard]] bool fits_in(const Room& room) const {
    std::int64_t signs = 0;
#pragma GCC unroll 8
    for (Kind kind = 0; kind < kKinds; ++kind) signs |= (room[kind] - of[kind]) & -of[kind];
    return signs >= 0;
  }

  // A bit for each resource that it has any of.
  [[nodiscard]] unsigned kinds() const {
    unsigned bits = 0;
#pragma GCC unroll 8
    for (Kind kind = 0; kind < kKinds; ++kind) bits |= (of[kind] > 0 ? 1U : 0U) << kind;
    return bits;
  }

  [[nodiscard]] bool has_named() const { return kinds() >> kFirstNamedKind != 0; }

  void raise_to(const Room& other) {
#pragma GCC unroll 8
    for (Kind kind = 0; kind < kKinds; ++kind) of[kind] = std::max(of[kind], other[kind]);
  }
  void lower_to(const Room& other) {
#pragma GCC unroll 8
    for (Kind kind = 0; kind < kKinds; ++kind) of[kind] = std::min(of[kind], other[kind]);
  }

  Room& operator+=(const Room& other) {
#pragma GCC unroll 8
    for (Kind kind = 0; kind < kKinds; ++kind) of[kind] += other[kind];
    return *this;
  }
  Room& operator-=(const Room& other) {
#pragma GCC unroll 8
    for (Kind kind = 0; kind < kKinds; ++kind) of[kind] -= other[kind];
    return *this;
  }
  friend Room operator+(Room left, const Room& right) { return left += right; }
  friend Room operator-(Room left, const Room& right) { return left -= right; }
  friend Room operator*(Room room, std::int64_t times) {
#pragma GCC unroll 8
    for (std::int64_t& amount : room.of) amount *= times;
    return room;
  }
  auto operator<=>(const Room&) const = default;
};

// Of each resource, a part of the cluster from 0 to 1.
using Parts = std::array<double, kKinds>;

// Gives named resources their positions. Only nodes, queues and running tasks add names, so that
// jobs cannot use them up.
class ResourceNames {
 public:
  // Does nothing once all positions are taken.
  void add(std::string_view name);
  [[nodiscard]] std::optional<Kind> find(std::string_view name) const;
  [[nodiscard]] const std::string& name(Kind kind) const { return names_.at(kind); }
  [[nodiscard]] Kind count() const { return names_.size(); }

  // Leaves out the names that it does not know.
  [[nodiscard]] Room to_room(const Resources& basic, const NamedResources& named) const;
  // Leaves out what is unlimited.
  [[nodiscard]] Amounts to_amounts(const Room& room) const;

 private:
  std::vector<std::string> names_{std::string(kCores), std::string(kMemory), ""};
};

// Between a Room's units and those of Amounts.
constexpr double units_per_amount(Kind kind) { return kind == kCoreKind ? 1000 : 1; }

}  // namespace heddle
