#pragma once

#include "agent/cgroups/cgroup_fs.h"

namespace heddle {

// Making and removing cgroups is a quarter of the cost of a short task. On v1 a cgroup can be
// renamed, and those that only count processes or CPU time hold nothing of a task that has ended.
// So they wait for a further task of its job.
class SpareCgroups {
 public:
  SpareCgroups() = default;
  SpareCgroups(const SpareCgroups&) = delete;
  SpareCgroups& operator=(const SpareCgroups&) = delete;
  ~SpareCgroups() { remove(); }

  // Returns those that it leaves to the caller.
  [[nodiscard]] Cgroup keep_from(Cgroup ended);
  // Any that it cannot pass on is removed.
  void pass_to(const Cgroup& next);
  void remove();

 private:
  Cgroup kept_;
};

}  // namespace heddle
