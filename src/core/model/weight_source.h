#pragma once

#include <string>
#include <vector>

#include "base/ids.h"

namespace heddle {

struct QueueWeight {
  QueueId queue{};
  double weight = 0;  // Finite. With 0 the queue gets its guarantee, and what nobody else wants.
};

// Weighs some queues in place of the config. It knows nothing of how weights are enforced, and the
// scheduler nothing of where they come from.
class WeightSource {
 public:
  virtual ~WeightSource() = default;

  // They take effect together. Only the ratios between siblings mean anything.
  [[nodiscard]] virtual std::vector<QueueWeight> weights() const = 0;
  // For a job that waits in the leaf: why it has little weight, and what would help. Or empty.
  [[nodiscard]] virtual std::string excuse(QueueId leaf) const = 0;
};

}  // namespace heddle
