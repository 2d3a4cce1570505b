#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "model/ids.h"
#include "model/resources.h"

namespace heddle {

// The room on every node, with the open nodes ordered by free memory. Ties go by id.
class NodeIndex {
 public:
  struct Node {
    Resources capacity;
    Resources used;
    bool open = false;

    [[nodiscard]] Resources free() const { return capacity - used; }
  };

  // Returns whether anything changed.
  bool set_node(NodeId id, const Resources& capacity, bool open);
  // May overfill the node: tasks that already run count, whatever the node now declares.
  void occupy(NodeId id, const Resources& shape);
  void release(NodeId id, const Resources& shape);

  [[nodiscard]] const Node& get(NodeId id) const { return nodes_.at(raw(id)); }

  // The fullest and the emptiest open node that has room for `shape` now.
  [[nodiscard]] std::optional<NodeId> find_fullest(const Resources& shape) const;
  [[nodiscard]] std::optional<NodeId> find_emptiest(const Resources& shape) const;
  // The emptiest open node that would have room for `shape` once its tasks ended.
  [[nodiscard]] std::optional<NodeId> find_large_enough(const Resources& shape) const;
  // The most of each resource that any open node has. Nothing if no node is open.
  [[nodiscard]] std::optional<Resources> largest() const;

 private:
  template <class Change>
  void update(NodeId id, Change change);

  std::vector<Node> nodes_;
  std::set<std::pair<std::int64_t, NodeId>> by_free_memory_;
};

}  // namespace heddle
