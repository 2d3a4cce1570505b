#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace heddle {

struct DiskSpace {
  std::int64_t size_bytes = 0;
  std::int64_t free_bytes = 0;        // For this process: root may use more than others.
  std::int64_t users_free_bytes = 0;  // Without what is reserved for root.
  bool has_free_inodes = true;
};

// Of the file system that holds `path`. Nothing if that states no size, or cannot be examined.
std::optional<DiskSpace> disk_space(const std::string& path);

}  // namespace heddle
