#include "sched/node_index.h"

#include <algorithm>
#include <numeric>

namespace heddle {

void NodeIndex::set_node(NodeId id, const NodeSpec& spec, const Room& capacity, bool open) {
  if (raw(id) >= nodes_.size()) {
    nodes_.resize(raw(id) + 1);
    for (Sorted* const sorted : {&packed_, &spread_}) {
      sorted->handles.resize(nodes_.size(), Tree::kNone);
      sorted->is_stale.resize(nodes_.size());
    }
  }
  Node& node = nodes_[raw(id)];
  if (node.open) {
    total_ -= node.capacity;
    if (--sizes_[node.capacity] == 0) sizes_.erase(node.capacity);
  }
  node.free += capacity - node.capacity;
  node.spec = spec;
  node.capacity = capacity;
  node.open = open;
  if (open) {
    total_ += capacity;
    ++sizes_[capacity];
  }
  touch(id);
}

void NodeIndex::occupy(NodeId id, const Room& shape, std::int64_t load_millicores) {
  nodes_[raw(id)].free -= shape;
  nodes_[raw(id)].load_millicores += load_millicores;
  touch(id);
}

void NodeIndex::release(NodeId id, const Room& shape, std::int64_t load_millicores) {
  occupy(id, shape * -1, -load_millicores);
}

bool NodeIndex::any_large_enough(const Room& shape) const {
  return std::ranges::any_of(sizes_, [&](const auto& size) { return shape.fits_in(size.first); });
}

Room NodeIndex::largest() const {
  Room most;
  for (const auto& [capacity, count] : sizes_) most.raise_to(capacity);
  return most;
}

void NodeIndex::touch(NodeId id) {
  for (Sorted* const sorted : {&packed_, &spread_}) {
    if (sorted->is_stale[raw(id)]) continue;
    sorted->is_stale[raw(id)] = true;
    sorted->stale.push_back(id);
  }
}

const NodeIndex::Tree& NodeIndex::sorted_for(const Room& shape) {
  const bool packs = (shape.kinds() & ~(1U << kMemoryKind | 1U << kSlotKind)) != 0;
  Sorted& sorted = packs ? packed_ : spread_;
  for (const NodeId id : sorted.stale) {
    sorted.is_stale[raw(id)] = false;
    Tree::Handle& handle = sorted.handles[raw(id)];
    sorted.tree.erase(handle);
    const Node& node = nodes_[raw(id)];
    const Room& free = node.free;

    // Work that needs no named resource thus takes the nodes that have none left first.
    const std::int64_t named =
        std::accumulate(free.of.begin() + kFirstNamedKind, free.of.end(), std::int64_t{0});
    const bool is_full = packs ? named <= 0 && free[kCoreKind] <= 0 : free[kMemoryKind] <= 0;
    if (!node.open || free[kSlotKind] <= 0 || is_full) continue;
    const std::array key =
        packs ? std::array{named, free[kCoreKind], free[kMemoryKind]}
              : std::array{node.load_millicores - free[kCoreKind], named, -free[kMemoryKind]};
    handle = sorted.tree.insert({.key = key, .id = id, .free = free});
  }
  sorted.stale.clear();
  return sorted.tree;
}

}  // namespace heddle
