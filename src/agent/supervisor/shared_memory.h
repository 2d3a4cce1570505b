#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/ids.h"
#include "core/model/node_link.h"
#include "os/fd.h"

namespace heddle {

// Whether `path` is /dev/shm, or beneath it.
bool is_in_shared_memory(std::string_view path);

// Whether this process can give jobs shared memory of their own. That takes CAP_SYS_ADMIN.
bool can_make_shared_memory();
// Adds to what `heddle doctor` says.
void report_shared_memory(bool is_private, Enforcement& enforcement);

// The shared memory of one job on this node: a mount namespace with a /dev/shm of its own, and an
// IPC namespace. No other job sees it, nor does logind, which removes a user's shared memory at
// logout. The kernel frees it when the job's last process and supervisor have left, however they
// end.
//
// While the object lives, this process is inside, and so are the children that it makes. The
// process must have one thread.
class SharedMemory {
 public:
  // The supervisors of a job's tasks find each other by locks on `meeting_folder`.
  static Result<SharedMemory> enter(const std::string& meeting_folder, JobId job);
  SharedMemory(SharedMemory&&) = default;
  ~SharedMemory();

  // Of the one that this process is in.
  static bool holds_files();

 private:
  explicit SharedMemory(Fd locks) : locks_(std::move(locks)) {}

  Fd locks_;
};

}  // namespace heddle
