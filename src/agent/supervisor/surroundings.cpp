#include "agent/supervisor/surroundings.h"

#include <dirent.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>

#include "os/files.h"
#include "os/folder_tree.h"

namespace heddle {
namespace {

constexpr Duration kWaitForSibling{50};

bool is_empty_folder(const Fd& folder) {
  constexpr ssize_t kBytesOfDotEntries = 48;  // "." and "..", each with its header and padding.
  alignas(dirent64) std::array<char, 512> entries{};
  return ::lseek(folder.get(), 0, SEEK_SET) == 0 &&
         ::getdents64(folder.get(), entries.data(), entries.size()) == kBytesOfDotEntries &&
         ::getdents64(folder.get(), entries.data(), entries.size()) == 0;
}

}  // namespace

Result<TempFolder> TempFolder::make(const std::string& path, const User& owner) {
  if (::mkdir(path.c_str(), S_IRWXU) != 0) {
    return fail(system_error(path, "make the task's TMPDIR"));
  }
  TempFolder made(path, owner, TRY(open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)));
  // systemd-tmpfiles removes old files from /tmp, but not from a folder that is locked.
  ::flock(made.folder_.get(), LOCK_SH | LOCK_NB);
  if (::geteuid() == 0 && ::fchown(made.folder_.get(), owner.uid, owner.gid) != 0) {
    return fail(system_error(path, "give the task its TMPDIR"));
  }
  return made;
}

TempFolder::~TempFolder() {
  if (folder_) remove_owned_tree(path_, uid_);
}

bool TempFolder::belongs_to(const User& user) const { return user.uid == uid_ && user.gid == gid_; }

bool TempFolder::is_unused() const {
  struct stat made{};
  struct stat named{};
  return ::fstat(folder_.get(), &made) == 0 && ::lstat(path_.c_str(), &named) == 0 &&
         made.st_dev == named.st_dev && made.st_ino == named.st_ino && made.st_uid == uid_ &&
         (made.st_mode & ALLPERMS) == S_IRWXU && is_empty_folder(folder_);
}

bool TempFolder::rename(const std::string& path) {
  if (::renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) != 0) {
    return false;
  }
  path_ = path;
  return true;
}

Result<> TaskSurroundings::set_up(const TaskOrder& order) {
  if (std::exchange(job_, order.job) != order.job) tidy_up();
  tidy_up_after_ = order.has_siblings ? kWaitForSibling : Duration::zero();
  cgroup_ = order.cgroup;
  spare_cgroups_.pass_to(cgroup_);
  TRY(TaskCgroup(cgroup_).create(order.limits));
  if (!order.temp_folder.empty()) {
    is_temp_folder_spare_ = false;
    if (!temp_folder_ || !temp_folder_->belongs_to(order.user) ||
        !temp_folder_->rename(order.temp_folder)) {
      temp_folder_.reset();
      temp_folder_.emplace(TRY(TempFolder::make(order.temp_folder, order.user)));
    }
  }
  if (!order.meeting_folder.empty() && !shared_memory_) {
    shared_memory_.emplace(TRY(SharedMemory::enter(order.meeting_folder, order.job)));
  }
  return {};
}

bool TaskSurroundings::clear_away() {
  if (shared_memory_ && SharedMemory::holds_files()) shared_memory_.reset();
  const bool is_temp_folder_gone = clear_temp_folder();
  Cgroup ended = std::exchange(cgroup_, {});
  if (tidy_up_after_ > Duration::zero()) ended = spare_cgroups_.keep_from(std::move(ended));
  return TaskCgroup(std::move(ended)).remove() && is_temp_folder_gone;
}

void TaskSurroundings::tidy_up() {
  shared_memory_.reset();
  spare_cgroups_.remove();
}

bool TaskSurroundings::clear_temp_folder() {
  if (!temp_folder_ || is_temp_folder_spare_) return true;
  const std::string path = temp_folder_->path();
  is_temp_folder_spare_ = temp_folder_->is_unused() && temp_folder_->rename(spare_name(path));
  if (is_temp_folder_spare_) return true;
  temp_folder_.reset();
  return !exists(path);
}

}  // namespace heddle
