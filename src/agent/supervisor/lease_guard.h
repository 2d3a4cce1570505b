#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "os/fd.h"

namespace heddle {

// Neither the agent's name nor the supervisors', so that it is left when those are killed by name.
constexpr std::string_view kLeaseGuardName = "lease-guard";

// The guard's main(). It returns when its agent is gone, and no task is left or another guard has
// taken over.
int run_lease_guard();

// The agent's end of the guard: one small process for a node of a cluster, which keeps the lease
// when both the agent and a supervisor fail. It kills what is left of a task whose supervisor has
// died, and wakes a supervisor that is stopped.
class LeaseGuard {
 public:
  // The attempts' files are in the same folder.
  static Result<std::unique_ptr<LeaseGuard>> start(const std::string& lease_file);

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Readable if it has died.
  [[nodiscard]] int death() const { return socket_.get(); }
  // Returns when it is gone. Merely dropping this leaves it on guard.
  void dismiss() const;

 private:
  LeaseGuard(pid_t pid, Fd socket) : pid_(pid), socket_(std::move(socket)) {}

  pid_t pid_;
  Fd socket_;
};

}  // namespace heddle
