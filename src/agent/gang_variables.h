#pragma once

// What the members of a gang are told, so that they can find each other.

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

#include "core/model/node_link.h"

namespace heddle {

constexpr const char* kPortVariable = "MASTER_PORT";
// Those without our prefix have the meaning that PyTorch gives them.
constexpr auto kGangVariables = std::to_array<std::string_view>(
    {"HEDDLE_PEERS", "HEDDLE_RANK", "HEDDLE_SIZE", "RANK", "WORLD_SIZE", "LOCAL_RANK",
     "LOCAL_WORLD_SIZE", "GROUP_RANK", "NODE_RANK", "MASTER_ADDR", kPortVariable});

struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

// Ports that the kernel gives to no outgoing connection, from the text of ip_local_port_range.
PortRange meeting_ports(std::string_view ephemeral_range);

// The port for one start of a gang. No node sees what is free on another, so a gang that spans
// nodes takes the first choice, which each of them works out alike.
std::uint16_t choose_gang_port(const Launch& launch, PortRange ports,
                               const std::function<bool(std::uint16_t)>& is_free);

// For a launch that has a gang. A port that `env` names already is kept.
void add_gang_variables(const Launch& launch, std::uint16_t port, Environment& env);

}  // namespace heddle
