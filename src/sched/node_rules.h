#pragma once

#include <cstdint>
#include <optional>

#include "sched/books.h"
#include "sched/wait_reason.h"

namespace heddle {

// Whether the group has any rule about nodes, beyond needing room.
bool has_node_rules(const JobAccount& job, std::uint32_t group);
// The first of its rules that keeps the group's next task off the node.
std::optional<Objection> find_objection(const Books& books, const JobAccount& job,
                                        std::uint32_t group, NodeId node);

}  // namespace heddle
