#include "agent/supervisor/task_rlimits.h"

#include <sys/resource.h>

#include <algorithm>
#include <limits>

namespace heddle {
namespace {

// In the order of their names.
constexpr std::array kRlimitResources{RLIMIT_CORE, RLIMIT_FSIZE, RLIMIT_MEMLOCK, RLIMIT_NOFILE,
                                      RLIMIT_STACK};
static_assert(kRlimitResources.size() == kRlimitNames.size());

}  // namespace

Rlimits own_rlimits() {
  Rlimits limits;
  for (std::size_t i = 0; i < kRlimitNames.size(); ++i) {
    rlimit own{};
    ::getrlimit(kRlimitResources.at(i), &own);
    const bool is_finite = own.rlim_cur <= std::numeric_limits<std::int64_t>::max();
    limits.emplace(kRlimitNames.at(i),
                   is_finite ? static_cast<std::int64_t>(own.rlim_cur) : kNoRlimit);
  }
  return limits;
}

void set_rlimits(const Rlimits& limits) {
  for (std::size_t i = 0; i < kRlimitNames.size(); ++i) {
    const auto wanted = limits.find(std::string(kRlimitNames.at(i)));
    if (wanted == limits.end()) continue;
    rlimit own{};
    ::getrlimit(kRlimitResources.at(i), &own);
    own.rlim_cur =
        std::min(own.rlim_max,
                 wanted->second == kNoRlimit ? RLIM_INFINITY : static_cast<rlim_t>(wanted->second));
    ::setrlimit(kRlimitResources.at(i), &own);
  }
}

}  // namespace heddle
