#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/model/cluster.h"
#include "core/model/job.h"
#include "sim/curves.h"

namespace heddle::sim {

// Resources times the time for which they were held.
struct Work {
  double core_s = 0;
  double mib_s = 0;

  void add(const Resources& held, Duration span) {
    core_s += static_cast<double>(held.millicores) * to_seconds(span) / 1000;
    mib_s += static_cast<double>(held.memory_mib) * to_seconds(span);
  }
};

struct JobHistory {
  std::string name;
  std::string queue;  // Its latest.
  State state = State::kPending;
  std::int64_t priority = 0;
  Time submitted;
  std::optional<Time> started;
  std::optional<Time> ended;
  Work work;
  Losses losses;  // Its work includes what was lost with a node.
};

// A sentence about a job.
struct Remark {
  std::string job;
  std::string queue;
  std::string text;
};

// The market, just after a tick.
struct MarketSample {
  struct Account {
    std::string queue;
    std::int64_t share = 0;  // In millionths.
    Money balance = 0;
    MoneySum opening = 0;
    MoneySum spent = 0;  // So far.
  };

  Time at;
  MoneySum price = 0;
  std::vector<Account> accounts;
};

// What a run leaves behind.
struct History {
  static constexpr std::size_t kMostRemarks = 10;

  ClusterSpec cluster;  // As it was at the end, without the queues that were made on demand.
  std::deque<JobHistory> jobs;  // In order of id.
  std::int64_t tasks_started = 0;
  Time begin;    // The first submission.
  Time end;      // `until`, or else the last instant at which something happened.
  Work offered;  // By the nodes that were up between the two.
  std::vector<Remark> rejections;
  std::vector<Remark> left_waiting;  // The first kMostRemarks.
  std::vector<std::string> warnings;
  std::vector<MarketSample> market;  // A few, evenly spaced, and then the end.
  Curves curves;                     // If the watchers asked for them.

  [[nodiscard]] JobHistory& of(JobId id) { return jobs.at(raw(id) - 1); }
  [[nodiscard]] const JobHistory& of(JobId id) const { return jobs.at(raw(id) - 1); }
};

}  // namespace heddle::sim
