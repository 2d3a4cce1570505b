#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/model/attempt.h"

namespace heddle {

// Tasks that failed for good in one way.
struct FailureCause {
  std::int64_t count = 0;
  std::optional<EndReason> reason;
  int exit_status = 0;
  std::string message;
  std::set<std::pair<std::uint32_t, std::int64_t>> tasks;  // The lowest few, by group and index.
  std::string node;                                        // Empty unless all failed on one.
};

// Groups a job's failed tasks, in bounded memory however many there are.
class FailureCauses {
 public:
  static constexpr std::size_t kMostCauses = 100;
  static constexpr std::size_t kMostTasksNamed = 10;

  // It passes over an attempt that did not fail its task.
  void add(const Job& job, const Attempt& attempt);
  // Those of causes beyond kMostCauses are included.
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::vector<FailureCause> commonest_first() const;

 private:
  std::map<std::string, FailureCause> by_message_;
  std::int64_t count_ = 0;
};

}  // namespace heddle
