#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/model/attachment.h"
#include "core/model/log_read.h"
#include "core/model/node_link.h"

namespace heddle {

// A node, as its own end of the link sees it.
class LocalNode : public NodeLink {
 public:
  virtual void renew(const Lease& lease) = 0;
  [[nodiscard]] virtual std::vector<AttemptId> running() const = 0;
  [[nodiscard]] virtual std::vector<LogRead> read_logs(const LogAsk& ask) = 0;

  // These two do nothing on a node whose tasks are not real.
  virtual void tell_attachment(const AttachmentNews& /*news*/) {}
  using InputAnswer = std::function<void(std::optional<InputProgress>)>;
  // Answers once and later, unless what it returns is dropped.
  [[nodiscard]] virtual std::shared_ptr<void> pass_input(const InputPiece& /*piece*/,
                                                         const InputAnswer& /*answer*/) {
    return nullptr;
  }
};

}  // namespace heddle
