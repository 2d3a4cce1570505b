#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/queue.h"
#include "model/resources.h"

namespace heddle {

struct ClusterSpec {
  // A QueueId is a position here. The root comes first, and a parent before its children.
  std::vector<QueueSpec> queues{{.path = std::string(kRootPath), .is_leaf = false},
                                {.path = "default"}};
  // A node with one of these takes only tasks that ask for it, and those of the idle class.
  std::vector<std::string> exclusive_labels;
  std::uint32_t daemon_uid = 0;

  [[nodiscard]] const QueueSpec& at(QueueId id) const { return queues.at(raw(id)); }

  // The queue, then each one above it.
  [[nodiscard]] std::vector<QueueId> lineage(QueueId id) const {
    std::vector<QueueId> ids{id};
    while (ids.back() != kRootQueue) ids.push_back(at(ids.back()).parent);
    return ids;
  }
};

struct NodeSpec {
  std::string name;
  Resources capacity;
  NamedResources resources;
  std::vector<std::string> labels;
  std::string rack;  // Nodes that name none share one.
  std::string zone;
};

}  // namespace heddle
