#pragma once

#include <cstdint>
#include <vector>

namespace heddle {

// An ordered set in which each subtree knows a summary of its items, so that a search can leave out
// whole subtrees. It is a treap whose shape depends only on the order of the calls.
//
// An Item has `operator<`, under which no two are equal, and `summary()`. A summary has `==`, and
// `add()`, whose order does not matter.
template <class Item>
class SummaryTree {
 public:
  using Summary = decltype(std::declval<Item>().summary());
  using Handle = std::uint32_t;
  static constexpr Handle kNone = ~Handle{0};

  Handle insert(const Item& item) {
    auto handle = static_cast<Handle>(nodes_.size());
    if (unused_.empty()) {
      nodes_.emplace_back();
    } else {
      handle = unused_.back();
      unused_.pop_back();
    }
    nodes_[handle].item = item;
    root_ = insert_below(root_, handle);
    return handle;
  }

  // Leaves `handle` as kNone, and does nothing if it is that already.
  void erase(Handle& handle) {
    if (handle == kNone) return;
    bool changed = true;
    root_ = erase_below(root_, handle, changed);
    unused_.push_back(handle);
    handle = kNone;
  }

  [[nodiscard]] bool empty() const { return root_ == kNone; }
  [[nodiscard]] const Item& at(Handle handle) const { return nodes_[handle].item; }
  // Of all items. There must be one.
  [[nodiscard]] const Summary& summary() const { return nodes_[root_].summary; }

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
    Summary summary;
    Item item;
  };

  // Mixes the bits as MurmurHash3's last step does, which is one-to-one.
  static std::uint32_t height(Handle handle) {
    std::uint32_t bits = handle + 1;
    bits = (bits ^ (bits >> 16U)) * 0x85eb'ca6bU;
    bits = (bits ^ (bits >> 13U)) * 0xc2b2'ae35U;
    return bits ^ (bits >> 16U);
  }

  Handle sum_up(Handle at) {
    Node& node = nodes_[at];
    node.summary = node.item.summary();
    if (node.left != kNone) node.summary.add(nodes_[node.left].summary);
    if (node.right != kNone) node.summary.add(nodes_[node.right].summary);
    return at;
  }

  void split(Handle at, const Item& pivot, Handle& less, Handle& more) {
    if (at == kNone) {
      less = more = kNone;
      return;
    }
    Node& node = nodes_[at];
    if (node.item < pivot) {
      split(node.right, pivot, node.right, more);
      less = sum_up(at);
    } else {
      split(node.left, pivot, less, node.left);
      more = sum_up(at);
    }
  }

  Handle join(Handle less, Handle more) {
    if (less == kNone || more == kNone) return less == kNone ? more : less;
    if (height(less) > height(more)) {
      nodes_[less].right = join(nodes_[less].right, more);
      return sum_up(less);
    }
    nodes_[more].left = join(less, nodes_[more].left);
    return sum_up(more);
  }

  Handle insert_below(Handle at, Handle added) {
    Node& node = nodes_[added];
    if (at == kNone || height(added) > height(at)) {
      split(at, node.item, node.left, node.right);
      return sum_up(added);
    }
    Handle& side = node.item < nodes_[at].item ? nodes_[at].left : nodes_[at].right;
    side = insert_below(side, added);
    nodes_[at].summary.add(node.item.summary());
    return at;
  }

  // `changed` is cleared where the summaries above can no longer differ.
  Handle erase_below(Handle at, Handle gone, bool& changed) {
    Node& node = nodes_[at];
    if (at == gone) return join(node.left, node.right);
    Handle& side = nodes_[gone].item < node.item ? node.left : node.right;
    side = erase_below(side, gone, changed);
    if (changed) {
      const Summary before = node.summary;
      sum_up(at);
      changed = node.summary != before;
    }
    return at;
  }

  template <class Enter, class Visit>
  bool walk_below(Handle at, const Enter& enter, const Visit& visit) const {
    for (; at != kNone && enter(nodes_[at].summary); at = nodes_[at].right) {
      if (walk_below(nodes_[at].left, enter, visit) || visit(nodes_[at].item)) return true;
    }
    return false;
  }

  std::vector<Node> nodes_;
  std::vector<Handle> unused_;
  Handle root_ = kNone;
};

}  // namespace heddle
