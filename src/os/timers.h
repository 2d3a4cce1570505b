#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/time.h"

namespace heddle {

// Dropping it ends the calls, and is safe from inside one of them.
using Subscription = std::shared_ptr<void>;

// Time, for code that the whole-system simulation runs too.
class Timers {
 public:
  virtual ~Timers() = default;

  // The date, which jumps when the clock is set.
  [[nodiscard]] virtual Time now() const = 0;
  // Since this machine started. It never jumps, and runs on while a process is stopped.
  [[nodiscard]] virtual Duration uptime() const = 0;
  // Two processes with the same id can compare their uptimes. Empty if it is not known.
  [[nodiscard]] virtual std::string boot_id() const { return {}; }
  // With no delay, the call comes after those for everything that is already ready.
  [[nodiscard]] virtual Subscription after(Duration delay, std::function<void()> call) = 0;
};

}  // namespace heddle
