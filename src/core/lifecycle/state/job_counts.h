#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/error.h"
#include "core/sched/ledger/ledger.h"

namespace heddle {

// The unfinished jobs beneath each queue that has a max_jobs or a user_max_jobs. Unlike the
// scheduler's figures, these include the jobs that arrived since the last round.
class JobCounts {
 public:
  void add(const Ledger& ledger, QueueId leaf, const std::string& user, std::int64_t more);
  // Refuses one more, under the limits that a job from the leaf `from` is not under already.
  [[nodiscard]] Result<> check(const Ledger& ledger, QueueId leaf, const std::string& user,
                               std::optional<QueueId> from = {}) const;

  bool operator==(const JobCounts&) const = default;

 private:
  Tally<QueueId> in_all_;
  Tally<std::pair<QueueId, std::string>> by_user_;
};

}  // namespace heddle
