#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <vector>

#include "base/units.h"

namespace heddle {

// Every process of the machine, as /proc showed it when the table was made.
class ProcessTable {
 public:
  ProcessTable();

  [[nodiscard]] std::vector<pid_t> children_of(pid_t parent) const;
  [[nodiscard]] std::vector<pid_t> descendants_of(pid_t root) const;
  // What the processes below `root` hold, and the CPU time of those alive or reaped.
  [[nodiscard]] Usage usage_below(pid_t root) const;

 private:
  struct Entry {
    std::int64_t own_ticks = 0;
    std::int64_t reaped_ticks = 0;
    std::int64_t resident_pages = 0;
    std::vector<pid_t> children;
  };

  std::map<pid_t, Entry> entries_;
};

// The processes below this one, when the tree was made. Its cost does not grow with the number of
// other processes on the machine.
class ProcessTree {
 public:
  ProcessTree();

  [[nodiscard]] const std::vector<pid_t>& children_of(pid_t parent) const;
  // Parents come before their children.
  [[nodiscard]] std::vector<pid_t> descendants_of(pid_t root) const;

 private:
  std::map<pid_t, std::vector<pid_t>> children_;
};

// All are stopped before any is killed. Otherwise a reader could take its writer's death for the
// end of its input, and save a result that is cut short.
void kill_together(const std::vector<pid_t>& processes);

}  // namespace heddle
