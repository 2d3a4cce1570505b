#pragma once

// For the benchmarks that run real daemons.

#include <algorithm>
#include <functional>
#include <iostream>

#include "base/text.h"
#include "os/files.h"
#include "os/process_table.h"
#include "support/scratch.h"

namespace heddle::testing {

inline double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return to_seconds(std::chrono::steady_clock::now() - start);
}

class Samples {
 public:
  void add(double value) { values_.insert(std::ranges::upper_bound(values_, value), value); }
  [[nodiscard]] double at(double fraction) const {
    return values_.at(static_cast<std::size_t>(fraction * static_cast<double>(values_.size() - 1)));
  }
  [[nodiscard]] double median() const { return at(0.5); }

 private:
  std::vector<double> values_;
};

// Summed over the daemon and its launcher, and over all their threads.
struct Footprint {
  double resident_mb = 0;
  std::int64_t cpu_ns = 0;
};

inline Footprint footprint_of(pid_t daemon) {
  std::vector<pid_t> pids = ProcessTable().descendants_of(daemon);
  pids.push_back(daemon);
  const auto figure = [](const std::string& file, std::size_t field) {
    const std::string line = must(read_file(file));
    return parse_number<std::int64_t>(split(line, ' ').at(field)).value();
  };
  Footprint sum;
  for (const pid_t pid : pids) {
    sum.resident_mb +=
        static_cast<double>(figure(compose("/proc/{}/statm", pid), 1) * ::sysconf(_SC_PAGESIZE)) /
        1e6;
    for (const std::string& thread : list_folder(compose("/proc/{}/task", pid))) {
      sum.cpu_ns += figure(compose("/proc/{}/task/{}/schedstat", pid, thread), 0);
    }
  }
  return sum;
}

inline void print_row(std::string_view what, const std::string& measured,
                      std::string_view target = "", bool met = true) {
  const std::string verdict =
      target.empty() ? "" : compose("{} ({})", met ? "met" : "MISSED", target);
  std::cout << compose("{:<44}{:<40}{}\n", what, measured, verdict) << std::flush;
}

}  // namespace heddle::testing
