#include "store/sqlite/store_room.h"

#include <algorithm>

#include "base/units.h"
#include "os/disk.h"
#include "os/files.h"
#include "store/sqlite/sqlite.h"

namespace heddle {
namespace {

constexpr std::int64_t kMostStoreRoom = 16 * kMiB;
// Less than logs leave free, so that they alone never make the disk count as full.
constexpr std::int64_t kFullDiskBelow = 4 * kMiB;

}  // namespace

StoreRoom::StoreRoom(std::string path) : path_(std::move(path)) { std::ignore = check(); }

Result<> StoreRoom::check() {
  const std::optional<DiskSpace> disk = disk_space(path_);
  if (!disk) return {};
  const std::int64_t room = std::min(kMostStoreRoom, disk->size_bytes / 8);
  if (!is_allocated_ && disk->free_bytes > 2 * room) {
    // SQLite has no lock on this file, which closing it would drop.
    if (const Result<Fd> log = open_file(path_ + "-wal", O_WRONLY)) {
      is_allocated_ = ::fallocate(log->get(), FALLOC_FL_KEEP_SIZE, 0, room) == 0 || errno != ENOSPC;
    }
  }
  if (disk->free_bytes >= std::min(kFullDiskBelow, disk->size_bytes / 64)) return {};
  return fail(full_disk_error(path_));
}

}  // namespace heddle
