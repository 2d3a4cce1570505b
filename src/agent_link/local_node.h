#pragma once

#include <vector>

#include "core/model/log_read.h"
#include "core/model/node_link.h"

namespace heddle {

// A node, as its own end of the link sees it.
class LocalNode : public NodeLink {
 public:
  virtual void renew(const Lease& lease) = 0;
  [[nodiscard]] virtual std::vector<AttemptId> running() const = 0;
  [[nodiscard]] virtual std::vector<LogRead> read_logs(const LogAsk& ask) const = 0;
};

}  // namespace heddle
