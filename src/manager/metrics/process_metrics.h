#pragma once

#include <cstdint>
#include <string_view>

#include "base/names.h"
#include "base/time.h"
#include "manager/metrics/exposition.h"

namespace heddle {

enum class Role : std::uint8_t { kUp, kLeader, kStandby, kAgent };
NAMES_OF(Role, "up", "leader", "standby", "agent");

struct DaemonFacts {
  Role role = Role::kUp;
  Time started;
  bool has_leader = true;
};

// What every daemon says of itself.
void write_process(Exposition& page, const DaemonFacts& daemon);
void write_store_health(Exposition& page, bool is_healthy);

}  // namespace heddle
