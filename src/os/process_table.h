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

}  // namespace heddle
