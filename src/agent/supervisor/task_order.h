#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agent/cgroups/cgroup_fs.h"
#include "agent/cgroups/task_cgroup.h"
#include "core/model/node_link.h"

namespace heddle {

// All that a supervisor needs to run one attempt with no help from the daemon.
struct TaskOrder {
  User user;
  std::vector<std::string> command;
  Environment env;
  std::string input;
  std::string workdir;
  std::int64_t umask = 0;
  std::int64_t open_files = 0;  // The soft limit.
  bool first_to_lose_memory = false;
  int notice_signal = 0;
  Duration grace{};
  Cgroup cgroup;
  TaskLimits limits;
  std::string log_stem;
  std::int64_t max_log_bytes = 0;
  std::string lease_file;  // Only if it is fenced.
};

// What the node sets for every task.
struct TaskDefaults {
  std::string state_folder;  // Where the task finds the daemon.
  std::int64_t max_processes = 0;
  std::int64_t max_log_bytes = 0;
  std::int64_t open_files = 0;
  std::string lease_file;  // None under `heddle up`, whose node cannot be given up as lost.
};

TaskOrder make_order(const Launch& launch, const TaskDefaults& defaults, Cgroup cgroup,
                     std::string log_stem);

}  // namespace heddle
