#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/model/log_read.h"
#include "os/timers.h"

namespace heddle {

// Tasks' output, which stays on their nodes.
class LogSource {
 public:
  using Answer = std::function<void(std::optional<std::vector<LogRead>>)>;

  virtual ~LogSource() = default;

  // Answers once, now or later, and with nothing if the node cannot be reached.
  [[nodiscard]] virtual Subscription read(const std::string& node, const LogAsk& ask,
                                          Answer answer) = 0;
  // Calls at least once when the job may have written more. Watch again after each call.
  [[nodiscard]] virtual Subscription watch(JobId id, std::function<void()> call) = 0;
};

}  // namespace heddle
