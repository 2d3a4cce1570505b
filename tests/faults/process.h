#pragma once

#include <functional>
#include <memory>
#include <string>

#include "faults/stage.h"
#include "os/timers.h"

namespace heddle::faults {

// One machine's two clocks, against the true time.
struct Clocks {
  Duration booted{};
  std::int64_t gain_per_mille = 0;  // Of its uptime.
  Duration wall_error{};

  static Clocks any(Chance& chance);
  [[nodiscard]] Duration uptime(Duration now) const {
    return (now - booted) * (1000 + gain_per_mille) / 1000;
  }
  [[nodiscard]] Duration true_span(Duration own) const {
    return own * 1000 / (1000 + gain_per_mille);
  }
  [[nodiscard]] Time wall(Duration now) const { return Time(24h + now + wall_error); }
};

// An event loop that can be frozen and killed. Make it with make_shared.
class Process final : public Timers, public std::enable_shared_from_this<Process> {
 public:
  Process(Stage& stage, const Clocks& clocks) : stage_(stage), clocks_(clocks) {}

  [[nodiscard]] Time now() const override { return clocks_.wall(stage_.now()); }
  [[nodiscard]] Duration uptime() const override { return clocks_.uptime(stage_.now()); }
  [[nodiscard]] std::string boot_id() const override {
    return std::to_string(clocks_.booted.count());
  }
  [[nodiscard]] Subscription after(Duration delay, std::function<void()> call) override;

  // For what comes from outside, after a true delay. What was posted keeps its order in a freeze.
  void post(Duration delay, std::function<void()> call);
  void freeze(Duration span);
  void kill() { is_alive_ = false; }

  [[nodiscard]] bool is_alive() const { return is_alive_; }
  [[nodiscard]] bool is_frozen() const { return stage_.now() < thaws_; }

 private:
  void ring(Duration delay, const std::weak_ptr<std::function<void()>>& timer);

  Stage& stage_;
  const Clocks& clocks_;
  bool is_alive_ = true;
  Duration thaws_{};
};

}  // namespace heddle::faults
