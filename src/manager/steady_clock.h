#pragma once

#include <functional>
#include <optional>
#include <string>

#include "os/timers.h"
#include "store/store.h"

namespace heddle {

// The time that the core is told: the machine's uptime, counted from the date of its boot. It reads
// like the wall clock, but stays on its course when that is set. The date of the boot is stored
// with the times that go by it, so a manager that restarts carries on with the same clock.
class SteadyClock final : public Timers {
 public:
  explicit SteadyClock(Timers& machine)
      : machine_(machine), boot_id_(machine.boot_id()), booted_(machine.now() - machine.uptime()) {}

  [[nodiscard]] Time now() const override { return booted_ + machine_.uptime(); }
  [[nodiscard]] Duration uptime() const override { return machine_.uptime(); }
  [[nodiscard]] Subscription after(Duration delay, std::function<void()> call) override {
    return machine_.after(delay, std::move(call));
  }

  [[nodiscard]] Time wall_time() const { return machine_.now(); }
  // How far the wall clock has been set ahead of this one. Zero if that is too little to matter.
  [[nodiscard]] Duration step() const;

  // Takes over the stored clock, if that is of this boot of this machine. After a reboot or a
  // fail-over, only the wall clock can say how much time has passed.
  Result<> load(Store& store);
  // Adds this clock to the writes, unless the store has it.
  void save(Batch& writes);
  // Adds the clock that is ahead of this one by `step`, for load() to find.
  void save_stepped(Batch& writes, Duration step) const;
  // For when those writes are stored.
  void take_step(Duration step) { booted_ += step; }

 private:
  Timers& machine_;
  std::string boot_id_;
  Time booted_;
  bool is_saved_ = false;
};

}  // namespace heddle
