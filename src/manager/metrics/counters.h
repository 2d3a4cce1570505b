#pragma once

#include <cstdint>
#include <map>

#include "manager/manager.h"
#include "manager/metrics/exposition.h"

namespace heddle {

// What a process has done in all its terms as the leader. Only what was stored counts.
struct Counters {
  void count(const RoundObserver::Report& report);

  std::int64_t terms = 0;
  std::int64_t submitted_jobs = 0;
  std::map<State, std::int64_t> finished_jobs;
  std::int64_t starts = 0;
  std::map<EndReason, std::int64_t> ends;
  std::int64_t failed_tasks = 0;
  std::map<Ground, std::int64_t> preemptions;
  double lost_work_core_s = 0;
  std::int64_t failed_commits = 0;
  Histogram waits_s{{0.01, 0.1, 1, 5, 15, 60, 300, 900, 3600, 14400, 86400}};
  Histogram rounds_s{{0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10}};
  Histogram commits_s{rounds_s.bounds};
};

void write_counters(Exposition& page, const Counters& counters);

// A sample for each value of the enum, so that a rate sees the first rise too.
template <Named Enum>
void add_each(Exposition& page, std::string_view label,
              const std::map<Enum, std::int64_t>& counts) {
  for (const std::string_view name : names_of(Enum{})) {
    const auto found = counts.find(from_name<Enum>(name).value());
    page.add(found == counts.end() ? 0 : found->second, {{label, name}});
  }
}

}  // namespace heddle
