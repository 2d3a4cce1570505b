#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "agent/cgroups/cgroup_fs.h"
#include "base/error.h"

namespace heddle {

// A character device, by its numbers.
struct Device {
  std::uint32_t major_number = 0;
  std::uint32_t minor_number = 0;

  auto operator<=>(const Device&) const = default;
};

// Keeps the cgroup's processes from opening these devices, under any name. All others stay as they
// are. It does nothing where the cgroup has no folder for devices.
Result<> deny_devices(const Cgroup& cgroup, const std::vector<Device>& denied);

// On v2 a BPF program takes the place of the devices controller, and loading one needs root.
bool can_load_device_program();

}  // namespace heddle
