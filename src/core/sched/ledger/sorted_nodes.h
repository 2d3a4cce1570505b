#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/ids.h"
#include "base/prefetch.h"
#include "base/summary_tree.h"
#include "base/work_list.h"
#include "core/sched/ledger/room.h"

namespace heddle {

// Of the nodes that have room, the one with the lowest is chosen.
using NodeKey = std::array<std::int64_t, 4>;

// The most that any of some nodes has free: of every resource, or of memory alone.
struct MostRoom {
  static MostRoom of(const Room& room) { return {room}; }
  void add(const MostRoom& other) { free.raise_to(other.free); }
  [[nodiscard]] bool may_take(const Room& shape) const { return shape.fits_in(free); }

  Room free;
};
struct MostMemory {
  static MostMemory of(const Room& room) { return {room[kMemoryKind]}; }
  void add(const MostMemory& other) { mib = std::max(mib, other.mib); }
  [[nodiscard]] bool may_take(const Room& shape) const { return shape[kMemoryKind] <= mib; }

  std::int64_t mib = 0;
};

// Nodes in the order of their keys. It is brought up to date only when it is searched.
template <class Most>
class SortedNodes {
 public:
  void resize(std::size_t nodes) { handles_.resize(nodes, Tree::kNone); }
  void touch(NodeId id) { stale_.add(id); }

  // Call before find(). `free_of(id)` is null for a node that is to be left out.
  void prepare_for(const Room& shape, const auto& free_of, const auto& key_of,
                   const auto& prefetch_node) {
    lower_least_to(shape);
    const auto relist = [&](NodeId id) {
      auto& handle = handles_[raw(id)];
      tree_.erase(handle);
      const Room* const free = free_of(id);
      if (free == nullptr || !least_.fits_in(*free)) return;
      handle = tree_.insert({.key = key_of(id), .id = id, .free = Most::of(*free)});
    };
    for_each_ahead(
        stale_.ids(), relist,
        [&](NodeId id) {
          prefetch(handles_[raw(id)]);
          prefetch_node(id);
        },
        [&](NodeId id) { tree_.prefetch_item(handles_[raw(id)]); });
    stale_.clear();
  }

  [[nodiscard]] std::optional<NodeId> find(const Room& shape, const auto& accept) const {
    std::optional<NodeId> found;
    tree_.walk([&](const Most& most) { return most.may_take(shape); },
               [&](const Entry& entry) {
                 if (entry.free.may_take(shape) && accept(entry.id)) found = entry.id;
                 return found.has_value();
               });
    return found;
  }

 private:
  struct Entry {
    NodeKey key{};
    NodeId id{};
    Most free;

    bool operator<(const Entry& other) const {
      for (std::size_t part = 0; part < key.size(); ++part) {
        if (key[part] != other.key[part]) return key[part] < other.key[part];
      }
      return id < other.id;
    }
    [[nodiscard]] Most summary() const { return free; }
  };
  using Tree = SummaryTree<Entry>;

  // It goes down by halves, so this seldom looks at every node.
  void lower_least_to(const Room& shape) {
    Room lowered = least_;
    lowered.lower_to(shape);
    if (lowered == least_) return;
    for (Kind kind = 0; kind < kKinds; ++kind) {
      least_[kind] =
          static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(lowered[kind])));
    }
    for (std::uint32_t id = 0; id < handles_.size(); ++id) {
      if (handles_[id] == Tree::kNone) touch(NodeId{id});
    }
  }

  Tree tree_;
  // No shape that was looked for needs less. The nodes that lack even this are left out, which on a
  // full cluster is nearly all.
  Room least_ = Room::each(kUnlimited);
  std::vector<typename Tree::Handle> handles_;
  WorkList<NodeId> stale_;
};

}  // namespace heddle
