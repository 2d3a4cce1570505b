#pragma once

// A cluster's recent history, with only what a replay needs of it.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/money.h"
#include "base/names.h"
#include "core/model/cluster.h"
#include "core/model/job.h"

namespace heddle {

constexpr Duration kUsualHistorySpan = std::chrono::days(1);

// `unfinished` is for one that still runs, and for one that something else stopped.
enum class HistoryResult : std::uint8_t { kSucceeded, kFailed, kUnfinished };
NAMES_OF(HistoryResult, "succeeded", "failed", "unfinished");

struct HistoryAttempt {
  std::uint32_t group = 0;
  std::int64_t index = 0;
  std::int64_t number = 1;
  Time started;
  std::optional<Time> ended;
  HistoryResult result = HistoryResult::kUnfinished;
  std::optional<Duration> saved;        // The work that its last checkpoint holds.
  std::optional<Duration> saving_took;  // From a notice to its exit, if it checkpointed between.
};

struct HistoryJob {
  JobId id{};
  std::string user;
  std::vector<std::string> user_groups;  // The primary first.
  bool by_admin = false;
  Time submitted;
  JobSpec spec;               // With nothing of what it runs.
  std::int64_t priority = 0;  // Its latest.
  std::optional<Time> started;
  std::optional<Time> ended;
  bool cancelled = false;
  std::vector<HistoryAttempt> attempts;  // In the order in which they started.
};

// A job with many attempts goes on in the next page, where it is listed again.
struct HistoryPage {
  std::vector<HistoryJob> jobs;
  std::optional<std::string> next;
};

struct HistoryAccount {
  std::string queue;
  Money balance = 0;
  std::optional<Money> rate;
};

// The span, and the cluster as it is at the end of it.
struct HistoryFrame {
  Time from;
  Time to;
  std::vector<NodeSpec> nodes;
  std::int64_t lost_nodes = 0;  // They are not among `nodes`.
  std::vector<HistoryAccount> accounts;
};

struct ClusterHistory {
  HistoryFrame frame;
  std::vector<HistoryJob> jobs;  // Those that were unfinished at any time in the span.
};

}  // namespace heddle
