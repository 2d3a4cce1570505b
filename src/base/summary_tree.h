#pragma once

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "base/prefetch.h"
#include "base/slab.h"

namespace heddle {

// An ordered set in which each subtree knows a summary of its items, so that a search can leave out
// whole subtrees. It is a B+ tree of handles, and a small set is one flat array of them. Its shape
// depends only on the order of the changes. A node goes only when it is empty, which keeps the
// height logarithmic in the number of insertions (Sen and Tarjan, "Deletion Without Rebalancing in
// Multiway Search Trees").
//
// An Item has `operator<`, under which no two are equal, and `summary()`. A summary has `add()`,
// whose order does not matter.
template <class Item>
class SummaryTree {
 public:
  using Summary = std::remove_cvref_t<decltype(std::declval<Item>().summary())>;
  using Handle = std::uint32_t;
  static constexpr Handle kNone = ~Handle{0};

  Handle insert(const Item& item) {
    const Handle handle = store(item);
    if (root_.count == kWidth) deepen();
    const Summary& own = item.summary();
    if (empty()) root_.summary = own;
    for (Position at = kRoot;; at = make_way(at, item)) {
      Node& node = node_at(at);
      node.summary.add(own);
      node.is_exact = false;
      if (!node.is_leaf) continue;
      const auto item_of = [&](Handle other) -> const Item& { return cells_[other].item; };
      node.put(count_up_to(node.members(), item, item_of), handle);
      cells_[handle].link = at;
      return handle;
    }
  }

  // Leaves `handle` as kNone, and does nothing if it is that already.
  void erase(Handle& handle) {
    if (handle == kNone) return;
    Position at = std::exchange(cells_[handle].link, first_unused_);
    first_unused_ = std::exchange(handle, kNone);
    node_at(at).drop(first_unused_);
    for (; at != kRoot; at = branches_[at].parent) {
      Branch& branch = branches_[at];
      branch.node.is_exact = false;
      if (branch.node.count > 0) continue;
      node_at(branch.parent).drop(at);
      branches_.free(at);
    }
    root_.is_exact = false;
    while (!root_.is_leaf && root_.count == 1) {
      branches_.free(root_.member[0]);
      root_ = branches_[root_.member[0]].node;
      adopt(kRoot);
    }
  }

  // As erase() and then insert(), but faster in a small set. A summary has `exchange(old, new)` for
  // this, which takes in the change of one item if that is easy, and otherwise returns false.
  void replace(Handle& handle, const Item& item) {
    if (handle == kNone || !root_.is_leaf) {
      erase(handle);
      handle = insert(item);
      return;
    }
    if (!root_.summary.exchange(at(handle).summary(), item.summary())) {
      root_.summary.add(item.summary());
      root_.is_exact = false;
    }
    cells_[handle].item = item;
    const auto first = root_.member.begin();
    const auto last = first + root_.count - 1;
    auto place = std::find(first, last, handle);
    for (; place != first && item < at(place[-1]); --place) *place = place[-1];
    for (; place != last && at(place[1]) < item; ++place) *place = place[1];
    *place = handle;
  }

  [[nodiscard]] bool empty() const { return root_.count == 0; }
  [[nodiscard]] const Item& at(Handle handle) const { return cells_[handle].item; }
  // Of all items. There must be one.
  [[nodiscard]] const Summary& summary() const { return exact_summary(root_); }

  // Visits in order the items of each subtree whose summary `enter` accepts, until `visit` returns
  // true. Neither may change the tree. A summary that `enter` gets may still count items that have
  // been erased, so it must not refuse a summary for counting more.
  template <class Enter, class Visit>
  bool walk(const Enter& enter, const Visit& visit) const {
    return !empty() && walk_below(root_, enter, visit);
  }

  // A small set is about to be read or changed. Prefetch the tree itself first.
  void prefetch_items() const {
    if (root_.is_leaf) {
      prefetch_bytes(cells_.data(), std::min<std::size_t>(cells_.size(), kWidth) * sizeof(Cell));
    }
  }
  // The item is about to be erased.
  void prefetch_item(Handle handle) const {
    if (handle != kNone) prefetch(cells_[handle]);
  }

 private:
  using Position = std::uint32_t;  // Among the branches, or else kRoot.
  static constexpr Position kRoot = kNone - 1;
  static constexpr std::uint8_t kWidth = 23;

  struct Cell {
    Item item;
    std::uint32_t link = kNone;  // Its leaf or, while it is unused, the next unused cell.
  };

  struct Node {
    std::uint8_t count = 0;
    bool is_leaf = true;
    mutable bool is_exact = false;  // If its summary is not, neither are those above it.
    // In order: a leaf's handles, or the positions of another node's children.
    std::array<std::uint32_t, kWidth> member{};
    mutable Summary summary{};

    [[nodiscard]] std::span<const std::uint32_t> members() const { return {member.data(), count}; }
    void put(std::size_t place, std::uint32_t added) {
      std::shift_right(member.begin() + place, member.begin() + ++count, 1);
      member[place] = added;
    }
    void drop(std::uint32_t gone) {
      std::uint32_t* const end = member.data() + count--;
      std::shift_left(std::find(member.data(), end, gone), end, 1);
    }
  };

  // A node other than the root.
  struct Branch {
    Item bound;  // Parts it from the sibling before it. That of a first child means nothing.
    Position parent = kRoot;
    Node node;
  };

  Node& node_at(Position at) { return at == kRoot ? root_ : branches_[at].node; }

  Handle store(const Item& item) {
    if (first_unused_ == kNone) {
      cells_.push_back({.item = item});
      return static_cast<Handle>(cells_.size() - 1);
    }
    cells_[first_unused_].item = item;
    return std::exchange(first_unused_, cells_[first_unused_].link);
  }

  // How many of the members do not come after the item.
  static std::size_t count_up_to(std::span<const std::uint32_t> members, const Item& item,
                                 const auto& item_of) {
    const auto end = std::ranges::partition_point(
        members, [&](std::uint32_t member) { return !(item < item_of(member)); });
    return static_cast<std::size_t>(end - members.begin());
  }

  // Returns the child in which the item belongs, and sees to it that this has room for one more.
  Position make_way(Position at, const Item& item) {
    const auto bound_of = [&](Position child) -> const Item& { return branches_[child].bound; };
    const std::size_t place = count_up_to(node_at(at).members().subspan(1), item, bound_of);
    const Position child = node_at(at).member[place];
    if (branches_[child].node.count < kWidth) return child;

    const Position sibling = branches_.allocate();
    Node& lower = branches_[child].node;
    lower.is_exact = false;
    Branch& upper = branches_[sibling] = branches_[child];
    lower.count = kWidth / 2;
    upper.node.count = kWidth - (kWidth / 2);
    std::shift_left(upper.node.member.begin(), upper.node.member.end(), lower.count);
    const std::uint32_t first = upper.node.member[0];
    upper.bound = lower.is_leaf ? cells_[first].item : bound_of(first);
    adopt(sibling);
    node_at(at).put(place + 1, sibling);
    return item < upper.bound ? child : sibling;
  }

  // Moves the root's members into an only child, which make_way() then splits.
  void deepen() {
    const Position child = branches_.allocate();
    branches_[child] = {.node = root_};
    adopt(child);
    root_ = {.count = 1, .is_leaf = false, .member = {child}, .summary = root_.summary};
  }

  // Tells the node's members where they now are.
  void adopt(Position at) {
    const Node& node = node_at(at);
    for (const std::uint32_t member : node.members()) {
      (node.is_leaf ? cells_[member].link : branches_[member].parent) = at;
    }
  }

  const Summary& exact_summary(const Node& node) const {
    if (std::exchange(node.is_exact, true)) return node.summary;
    if (node.is_leaf) {
      sum_up(node, [&](Handle handle) -> decltype(auto) { return at(handle).summary(); });
    } else {
      sum_up(node, [&](Position child) -> auto& { return exact_summary(branches_[child].node); });
    }
    return node.summary;
  }

  static void sum_up(const Node& node, const auto& summary_of) {
    Summary sum = summary_of(node.member[0]);
    for (const std::uint32_t member : node.members().subspan(1)) sum.add(summary_of(member));
    node.summary = sum;
  }

  // A summary is worked out anew only once it has led a search astray.
  template <class Enter, class Visit>
  bool walk_below(const Node& node, const Enter& enter, const Visit& visit) const {
    if (!enter(std::as_const(node.summary))) return false;
    for (const std::uint32_t member : node.members()) {
      if (node.is_leaf ? visit(cells_[member].item)
                       : walk_below(branches_[member].node, enter, visit)) {
        return true;
      }
    }
    if (node.is_leaf) {
      exact_summary(node);
    } else if (!node.is_exact) {
      sum_up(node, [&](Position child) -> auto& { return branches_[child].node.summary; });
    }
    return false;
  }

  Handle first_unused_ = kNone;
  Node root_;
  boost::container::small_vector<Cell, 1> cells_;  // By handle. Many sets have one item.
  Slab<Branch> branches_;
};

}  // namespace heddle
