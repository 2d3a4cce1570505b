#include "core/sched/place/stranding.h"

#include <algorithm>

namespace heddle {
namespace {

// Where fewer nodes fit, the tightest is kept: the roomier ones are scarce, and large shapes need
// them.
constexpr int kNodesCompared = 32;
// A unit is of use while it has this much of its even part of the node's cores and memory.
constexpr double kUsablePart = 0.5;

double count_stranded(const NodeIndex::Node& node, const Room& shape) {
  const Room left = node.free - shape;
  const auto part_left = [&](Kind kind) {
    return static_cast<double>(left[kind]) /
           std::max(static_cast<double>(node.capacity[kind]), 1.0);
  };
  const double usable = std::min(part_left(kCoreKind), part_left(kMemoryKind)) / kUsablePart;
  double stranded = 0;
  for (Kind kind = kFirstNamedKind; kind < kKinds; ++kind) {
    stranded += std::max(part_left(kind) - usable, 0.0) * static_cast<double>(node.capacity[kind]);
  }
  return stranded;
}

}  // namespace

std::optional<NodeId> find_without_stranding(NodeIndex& nodes, const Room& shape,
                                             const std::function<bool(NodeId)>& accept) {
  std::optional<NodeId> tightest;
  NodeId best{};
  double least = 0;
  int compared = 0;
  const auto compare = [&](NodeId node) {
    if (!accept(node)) return false;
    const double stranded = count_stranded(nodes[node], shape);
    if (!tightest || stranded < least) {
      best = node;
      least = stranded;
    }
    tightest = tightest.value_or(node);
    return ++compared == kNodesCompared || (least == 0 && best == tightest);
  };
  return nodes.find(shape, compare) ? best : tightest;
}

}  // namespace heddle
