#include "agent/disk_fault.h"

#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "base/units.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/log.h"

namespace heddle {
namespace {

constexpr Duration kTryDiskEvery{1000};
constexpr std::size_t kTrialFileBytes = 64 * kKiB;  // Room for some attempts' files.
constexpr std::int64_t kLeastTempRoomBytes = 64 * kKiB;

bool takes_trial_file(const std::string& folder) {
  const std::string path = folder + "/trial";
  const Result<Fd> file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  ::unlink(path.c_str());
  return file && write_all(file->get(), std::string(kTrialFileBytes, ' '), path);
}

// A trial file would not do here, since root may write where a task cannot.
Result<> find_temp_room(const std::string& parent) {
  constexpr const char* kAction = "make a task's TMPDIR";
  if (::access(parent.c_str(), W_OK | X_OK) != 0) return fail(system_error(parent, kAction));
  const std::optional<DiskSpace> disk = disk_space(parent);
  if (disk && (disk->users_free_bytes < kLeastTempRoomBytes || !disk->has_free_inodes)) {
    return fail(system_error(parent, kAction, ENOSPC));
  }
  return {};
}

}  // namespace

void DiskFault::note(const Error& error) {
  begin(folder_, error, [this] { return takes_trial_file(folder_); });
}

Result<> DiskFault::check_temp_room(const std::string& parent) {
  Result<> room = find_temp_room(parent);
  if (!room) begin(parent, room.error(), [parent] { return find_temp_room(parent).has_value(); });
  return room;
}

void DiskFault::begin(const std::string& folder, const Error& error,
                      std::function<bool()> is_over) {
  if (!trouble_.empty()) return;
  is_over_ = std::move(is_over);
  trouble_ = compose("{}: {}", printable(folder), error.cause);
  log_warning("the node takes no tasks: " + trouble_);
  next_step_ = timers_.after(Duration::zero(), [this] {
    try_later();
    on_change_();
  });
}

void DiskFault::try_later() {
  next_step_ = timers_.after(kTryDiskEvery, [this] {
    if (!is_over_()) {
      try_later();
      return;
    }
    trouble_.clear();
    log_info("the node's disk takes files again");
    on_change_();
  });
}

}  // namespace heddle
