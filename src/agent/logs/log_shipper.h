#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "core/model/node_link.h"

namespace heddle {

// Copies attempts' logs to somewhere else. Until it has, the node removes none of them.
class LogShipper {
 public:
  virtual ~LogShipper() = default;

  // Why the job may add no more logs to those that wait. Empty if it may.
  [[nodiscard]] virtual std::string refusal_of(const Job& job) const = 0;
  // Comes before the attempt can write.
  virtual Result<> note_start(const Launch& launch) = 0;
  virtual void note_end(AttemptId id) = 0;
  virtual void note_over(const std::vector<std::string>& applications) = 0;

  // Whether it has still to copy these.
  [[nodiscard]] virtual bool holds(AttemptId id) const = 0;
  [[nodiscard]] virtual bool holds_any_of(JobId job) const = 0;
  // The jobs of which it has ended attempts to copy. Of very many, only the newest.
  [[nodiscard]] virtual std::vector<JobId> behind() const = 0;
};

}  // namespace heddle
