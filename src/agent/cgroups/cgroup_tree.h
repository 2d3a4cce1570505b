#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "agent/cgroups/cgroup_fs.h"
#include "base/error.h"
#include "core/model/node_link.h"

namespace heddle {

// The cgroup subtree of one state folder, down to the jobs. Tasks' own cgroups are TaskCgroup's.
class CgroupTree {
 public:
  // No cgroups.
  CgroupTree() = default;
  // Makes or takes over `root`, with whichever controllers the kernel allows. On v2 this process
  // moves into a leaf of it, since a cgroup that hands controllers down may hold no process. It
  // stays where it is if `root` is apart from its own cgroup.
  explicit CgroupTree(const Cgroup& root, bool is_apart = false);

  // The cgroup above all tasks. Its members say what can be enforced.
  [[nodiscard]] const Cgroup& top() const { return top_; }
  [[nodiscard]] Cgroup task_cgroup(const Launch& launch, bool denies_devices = false) const;

  // Makes, weighs and removes groups until they match the plan. It writes only what differs.
  Result<> apply(const CpuPlan& plan);
  // Removes the whole subtree. Its tasks must be gone.
  void dismantle();

 private:
  void open_v1();
  void open_v2();
  void note_existing(const std::string& path);
  Result<> ensure_group(const std::string& path, std::int64_t weight);

  Cgroup root_;
  Cgroup top_;
  bool is_apart_ = false;
  std::string controllers_;                      // On v2: "+cpu +memory ...".
  std::map<std::string, std::int64_t> weights_;  // Each group that exists, and what it was given.
};

}  // namespace heddle
