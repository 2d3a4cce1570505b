#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agent/cgroups/cgroup_fs.h"
#include "agent/cgroups/task_cgroup.h"
#include "agent/supervisor/stream_order.h"
#include "base/rlimits.h"
#include "core/model/node_link.h"

namespace heddle {

// All that a supervisor needs to run one attempt with no help from the daemon.
struct TaskOrder {
  JobId job{};
  bool has_siblings = false;
  User user;
  bool is_user_foreign = false;  // Its ids are another machine's, and must mean the same here.
  std::vector<std::string> command;
  Environment env;
  std::string input;
  std::string workdir;
  std::int64_t umask = 0;
  std::int64_t open_files = 0;  // The soft limit, unless `rlimits` has one.
  Rlimits rlimits;
  std::string temp_folder;        // To make and to remove. None if the job names its own TMPDIR.
  std::string meeting_folder;     // See SharedMemory. None if the job uses the machine's.
  std::vector<std::string> gpus;  // By name.
  bool first_to_lose_memory = false;
  int notice_signal = 0;
  Duration grace{};
  Cgroup cgroup;
  TaskLimits limits;
  std::string log_stem;
  std::int64_t max_log_bytes = 0;
  StreamOrder streams;
  std::string lease_file;  // None if it may run on without a lease.
  bool freezes = false;    // It is frozen at the end of the lease, and not killed.
};

// What the node sets for every task.
struct TaskDefaults {
  std::string state_folder;  // Where the task finds the daemon.
  std::int64_t max_processes = 0;
  std::int64_t max_log_bytes = 0;
  std::int64_t open_files = 0;
  std::string lease_file;  // None under `heddle up`, whose node cannot be given up as lost.
  std::string node_name;
  std::string host_name;
  std::string temp_parent = "/tmp";
  std::string meeting_folder;  // None if jobs get no shared memory of their own.
};

// The task's time limit counts from `started`, on the wall clock.
TaskOrder make_order(const Launch& launch, const TaskDefaults& defaults, Time started,
                     Cgroup cgroup, std::string log_stem);

}  // namespace heddle
