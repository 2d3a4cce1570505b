#pragma once

#include <sys/types.h>

#include "agent/cgroups/task_cgroup.h"
#include "agent/supervisor/task_order.h"
#include "base/error.h"
#include "os/fd.h"

namespace heddle {

// A shell's statuses for a program that is missing, and for one that cannot be started.
constexpr int kNotFoundStatus = 127;
constexpr int kCannotStartStatus = 126;

// The first three descriptors are the reading ends of pipes, and do not block.
struct TaskProcess {
  pid_t pid = 0;
  Fd out;
  Fd err;
  Fd complaint;  // Says why the program could not be started, and is empty if it was.
  // Only if the order takes input: the writing end of its pipe, and the task's own, which blocks.
  Fd in;
  Fd in_reader;
};

// Starts the order's command inside the cgroup, as its user. The caller must have one thread.
Result<TaskProcess> start_task_process(const TaskOrder& order, const TaskCgroup& cgroup);

}  // namespace heddle
