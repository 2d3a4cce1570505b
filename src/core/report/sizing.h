#pragma once

// What a finished job used, and what it had better ask for next time.

#include <cstdint>
#include <optional>
#include <vector>

#include "core/model/records.h"

namespace heddle {

// The most that any one attempt of a group used.
struct GroupUse {
  std::int64_t attempts = 0;
  std::int64_t peak_memory_mib = 0;  // 0 where nodes do not measure it.
  std::int64_t millicores = 0;       // On average over the attempt's run.
  Duration longest{};
  bool ran_out_of_memory = false;
  bool ran_out_of_time = false;

  // It passes over an attempt that has not ended.
  void add(const Attempt& attempt);
};

// Each gives nothing where what the job asked for is near enough. More is suggested only where a
// task was stopped for the lack of it. Less is suggested only where most tasks succeeded, since one
// that stopped early says little, and where that saves at least half.
std::optional<std::int64_t> suggest_memory_mib(const JobRecord& record, std::uint32_t group,
                                               const GroupUse& use);
std::optional<std::int64_t> suggest_millicores(const JobRecord& record, std::uint32_t group,
                                               const GroupUse& use);
std::optional<Duration> suggest_time_limit(const JobRecord& record,
                                           const std::vector<GroupUse>& groups);

}  // namespace heddle
