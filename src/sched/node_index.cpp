#include "sched/node_index.h"

#include <algorithm>

#include "model/error.h"

namespace heddle {

template <class Change>
void NodeIndex::update(NodeId id, Change change) {
  if (raw(id) >= nodes_.size()) nodes_.resize(raw(id) + 1);
  Node& node = nodes_[raw(id)];
  by_free_memory_.erase({node.free().memory_mib, id});
  change(node);
  if (node.open) by_free_memory_.emplace(node.free().memory_mib, id);
}

bool NodeIndex::set_node(NodeId id, const Resources& capacity, bool open) {
  bool changed = false;
  update(id, [&](Node& node) {
    changed = node.capacity != capacity || node.open != open;
    node.capacity = capacity;
    node.open = open;
  });
  return changed;
}

void NodeIndex::occupy(NodeId id, const Resources& shape) {
  update(id, [&](Node& node) { node.used += shape; });
}

void NodeIndex::release(NodeId id, const Resources& shape) {
  ensure(shape.fits_in(get(id).used), "a node gives back only what was taken");
  update(id, [&](Node& node) { node.used -= shape; });
}

std::optional<NodeId> NodeIndex::find_fullest(const Resources& shape) const {
  for (auto at = by_free_memory_.lower_bound({shape.memory_mib, NodeId{}});
       at != by_free_memory_.end(); ++at) {
    if (shape.fits_in(get(at->second).free())) return at->second;
  }
  return std::nullopt;
}

std::optional<NodeId> NodeIndex::find_emptiest(const Resources& shape) const {
  for (auto at = by_free_memory_.rbegin();
       at != by_free_memory_.rend() && at->first >= shape.memory_mib; ++at) {
    if (shape.fits_in(get(at->second).free())) return at->second;
  }
  return std::nullopt;
}

std::optional<NodeId> NodeIndex::find_large_enough(const Resources& shape) const {
  const auto found = std::ranges::find_if(
      by_free_memory_.rbegin(), by_free_memory_.rend(),
      [&](const auto& entry) { return shape.fits_in(get(entry.second).capacity); });
  if (found == by_free_memory_.rend()) return std::nullopt;
  return found->second;
}

std::optional<Resources> NodeIndex::largest() const {
  if (by_free_memory_.empty()) return std::nullopt;
  Resources most;
  for (const auto& [free_memory, id] : by_free_memory_) {
    const Resources& capacity = get(id).capacity;
    most.millicores = std::max(most.millicores, capacity.millicores);
    most.memory_mib = std::max(most.memory_mib, capacity.memory_mib);
    most.tasks = std::max(most.tasks, capacity.tasks);
  }
  return most;
}

}  // namespace heddle
