#pragma once

#include <cstdint>
#include <utility>

#include "base/error.h"
#include "base/slab.h"

namespace heddle {

// An ordered set in which each subtree knows a summary of its items, so that a search can leave out
// whole subtrees. It is a treap whose shape depends only on the order of the calls.
//
// An Item has `operator<`, under which no two are equal, and `summary()`. A summary has `add()`,
// whose order does not matter. Summaries are made when they are asked for, so changes share that
// work.
template <class Item>
class SummaryTree {
 public:
  using Summary = decltype(std::declval<Item>().summary());
  using Handle = std::uint32_t;
  static constexpr Handle kNone = ~Handle{0};

  Handle insert(const Item& item) {
    const Handle handle = nodes_.allocate();
    Node& added = nodes_[handle];
    added.item = item;
    added.is_stale = true;
    Handle* link = &root_;
    while (*link != kNone && height(*link) > height(handle)) link = step_toward(item, *link);
    split(std::exchange(*link, handle), item, &added.left, &added.right);
    return handle;
  }

  // Leaves `handle` as kNone, and does nothing if it is that already.
  void erase(Handle& handle) {
    if (handle == kNone) return;
    const Node& gone = nodes_[handle];
    Handle* link = &root_;
    while (*link != handle) {
      ensure(*link != kNone, "no two items of a tree are equal");
      link = step_toward(gone.item, *link);
    }
    join(gone.left, gone.right, link);
    nodes_.free(handle);
    handle = kNone;
  }

  [[nodiscard]] bool empty() const { return root_ == kNone; }
  [[nodiscard]] const Item& at(Handle handle) const { return nodes_[handle].item; }
  // Of all items. There must be one.
  [[nodiscard]] const Summary& summary() const { return summary_of(root_); }

  // Visits in order the items of each subtree whose summary `enter` accepts, until `visit` returns
  // true. Neither may change the tree.
  template <class Enter, class Visit>
  bool walk(const Enter& enter, const Visit& visit) const {
    return walk_below(root_, enter, visit);
  }

 private:
  struct Node {
    Handle left = kNone;
    Handle right = kNone;
    mutable bool is_stale = true;  // Then so are all above it.
    Item item;
    mutable Summary summary;
  };

  // Mixes the bits as MurmurHash3's last step does, which is one-to-one.
  static std::uint32_t height(Handle handle) {
    std::uint32_t bits = handle + 1;
    bits = (bits ^ (bits >> 16U)) * 0x85eb'ca6bU;
    bits = (bits ^ (bits >> 13U)) * 0xc2b2'ae35U;
    return bits ^ (bits >> 16U);
  }

  const Summary& summary_of(Handle at) const {
    if (nodes_[at].is_stale) sum_up(nodes_[at]);
    return nodes_[at].summary;
  }

  void sum_up(const Node& node) const {
    node.summary = node.item.summary();
    if (node.left != kNone) node.summary.add(summary_of(node.left));
    if (node.right != kNone) node.summary.add(summary_of(node.right));
    node.is_stale = false;
  }

  // For a change beneath `at`.
  Handle* step_toward(const Item& item, Handle at) {
    Node& node = nodes_[at];
    node.is_stale = true;
    return item < node.item ? &node.left : &node.right;
  }

  void split(Handle at, const Item& pivot, Handle* less, Handle* more) {
    while (at != kNone) {
      Handle* const next = step_toward(pivot, at);
      Handle*& side = next == &nodes_[at].left ? more : less;
      *std::exchange(side, next) = at;
      at = *next;
    }
    *less = *more = kNone;
  }

  void join(Handle less, Handle more, Handle* link) {
    while (less != kNone && more != kNone) {
      const bool takes_less = height(less) > height(more);
      Handle& side = takes_less ? less : more;
      Node& node = nodes_[side];
      node.is_stale = true;
      *link = side;
      link = takes_less ? &node.right : &node.left;
      side = *link;
    }
    *link = less == kNone ? more : less;
  }

  template <class Enter, class Visit>
  bool walk_below(Handle at, const Enter& enter, const Visit& visit) const {
    for (; at != kNone && enter(summary_of(at)); at = nodes_[at].right) {
      if (walk_below(nodes_[at].left, enter, visit) || visit(nodes_[at].item)) return true;
    }
    return false;
  }

  Slab<Node> nodes_;
  Handle root_ = kNone;
};

}  // namespace heddle
