#include "sched/wait_reason.h"

#include <algorithm>
#include <vector>

#include "model/text.h"
#include "model/units.h"

namespace heddle {
namespace {

std::string sentence(const NoNodes& /*reason*/) {
  return "no node accepts tasks now; it will start when one does";
}

std::string sentence(const FitsNoNode& reason) {
  const auto& [needed, largest] = reason;
  if (needed.memory_mib > largest.memory_mib) {
    return compose("a task needs {} of memory, but no node has more than {}; ask for less memory",
                   format_mib(needed.memory_mib), format_mib(largest.memory_mib));
  }
  if (needed.millicores > largest.millicores) {
    return compose("a task reserves {}, but no node has more than {}; ask for fewer cores",
                   format_cores(needed.millicores), format_cores(largest.millicores));
  }
  return compose("a task needs {} and {} of memory, but no node has both; ask for less of either",
                 format_cores(needed.millicores), format_mib(needed.memory_mib));
}

std::string sentence(const NoRoom& reason) {
  const auto& [needed, free] = reason;
  std::vector<std::string> lacks;
  if (needed.memory_mib > free.memory_mib) {
    lacks.push_back(compose("a task needs {} of memory, but {} is free",
                            format_mib(needed.memory_mib),
                            format_mib(std::max<std::int64_t>(free.memory_mib, 0))));
  }
  if (needed.millicores > 0 && needed.millicores > free.millicores) {
    lacks.push_back(compose("a task reserves {}, but the node has {} unreserved",
                            format_cores(needed.millicores),
                            format_cores(std::max<std::int64_t>(free.millicores, 0))));
  }
  if (needed.tasks > free.tasks) {
    lacks.emplace_back("the node runs all the tasks it may (max_tasks)");
  }
  return join(lacks, ", and ") + "; it is first in line for the room that running tasks give back";
}

std::string sentence(const CoresAllNamed& reason) {
  return compose(
      "its workers name {} of the {} that the nodes have, so another does not fit; ask for fewer "
      "workers, or fewer cores for each",
      to_cores(reason.named_millicores), format_cores(reason.allowed_millicores));
}

std::string sentence(const NodesAvoided& /*reason*/) {
  return "its master has blacklisted every node; it will go on when the master lifts that";
}

std::string sentence(const MastersAtLimit& reason) {
  return compose(
      "masters may hold half the room, {} and {}, and earlier ones hold {} and {}; it will start "
      "when one of those ends",
      format_mib(reason.allowed.memory_mib), format_cores(reason.allowed.millicores),
      format_mib(reason.held.memory_mib), format_cores(reason.held.millicores));
}

std::string sentence(const Behind& reason) {
  return compose("room goes out in order of arrival, and job {} waits ahead of it",
                 to_string(reason.earlier));
}

}  // namespace

std::string explain(const WaitReason& reason) {
  return std::visit([](const auto& which) { return sentence(which); }, reason);
}

}  // namespace heddle
