#include "os/disk.h"

#include <sys/statvfs.h>
#include <unistd.h>

namespace heddle {

std::optional<DiskSpace> disk_space(const std::string& path) {
  struct statvfs disk{};
  if (::statvfs(path.c_str(), &disk) != 0 || disk.f_blocks == 0) return std::nullopt;
  const fsblkcnt_t free_blocks = ::geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
  return DiskSpace{.size_bytes = static_cast<std::int64_t>(disk.f_blocks * disk.f_frsize),
                   .free_bytes = static_cast<std::int64_t>(free_blocks * disk.f_frsize),
                   .users_free_bytes = static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize),
                   .has_free_inodes = disk.f_files == 0 || disk.f_favail > 0};
}

}  // namespace heddle
