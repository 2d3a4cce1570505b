#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "agent/cgroups/spare_cgroups.h"
#include "agent/supervisor/shared_memory.h"
#include "agent/supervisor/task_order.h"
#include "base/error.h"
#include "base/time.h"
#include "os/fd.h"

namespace heddle {

// A task's TMPDIR, which only its user can enter. It is removed with the object.
class TempFolder {
 public:
  static Result<TempFolder> make(const std::string& path, const User& owner);
  TempFolder(TempFolder&&) = default;
  ~TempFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool belongs_to(const User& user) const;
  // Whether it is still as it was made.
  [[nodiscard]] bool is_unused() const;
  bool rename(const std::string& path);

 private:
  TempFolder(std::string path, const User& owner, Fd folder)
      : path_(std::move(path)), uid_(owner.uid), gid_(owner.gid), folder_(std::move(folder)) {}

  std::string path_;
  uid_t uid_;
  gid_t gid_;
  Fd folder_;
};

// What a TMPDIR that stayed empty is called while it waits for a further task.
inline std::string spare_name(const std::string& temp_folder) { return temp_folder + "-spare"; }

// What a supervisor's task has around it, and loses when it ends: its cgroups, its TMPDIR, and
// its job's shared memory.
class TaskSurroundings {
 public:
  // The processes that the caller then starts are in the job's shared memory.
  Result<> set_up(const TaskOrder& order);
  // Frees the room that the task's files took. Its processes must be gone. Returns whether its
  // TMPDIR is, and its cgroups are.
  bool clear_away();
  // The rest, for which nobody need wait. A further task of the same job would only undo it, so
  // the caller should first wait this long for one.
  [[nodiscard]] Duration tidy_up_after() const { return tidy_up_after_; }
  void tidy_up();

 private:
  bool clear_temp_folder();

  std::optional<SharedMemory> shared_memory_;
  Cgroup cgroup_;
  SpareCgroups spare_cgroups_;
  JobId job_{};
  Duration tidy_up_after_{};
  // Making and removing a folder would add a tenth to the cost of a short task. So one that stayed
  // empty waits under another name, for a further task of the same user.
  std::optional<TempFolder> temp_folder_;
  bool is_temp_folder_spare_ = false;
};

}  // namespace heddle
