#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "os/timers.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace heddle {

// For dates. It may be set, so spans are measured by the uptime.
Time wall_time();
Duration machine_uptime();

// The daemon's one thread. It hides Asio, whose headers are slow to compile.
class EventLoop final : public Timers {
 public:
  EventLoop();
  ~EventLoop() override;

  // Until stop(), or until nothing is left to wait for. It may then be called again.
  void run();
  void stop();

  [[nodiscard]] Time now() const override { return wall_time(); }
  [[nodiscard]] Duration uptime() const override { return machine_uptime(); }
  [[nodiscard]] std::string boot_id() const override;
  [[nodiscard]] Subscription after(Duration delay, std::function<void()> call) override;
  // Calls for as long as `fd` is readable. Drop the subscription before closing `fd`.
  [[nodiscard]] Subscription on_readable(int fd, std::function<void()> call);

  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
  std::atomic<bool> is_stopped_ = false;
};

// The way from other threads into an event loop, which keeps running while this lives. Drop it on
// the loop's thread and before the loop: calls that have not come by then never do.
class Mailbox {
 public:
  explicit Mailbox(EventLoop& loop);

  void post(std::function<void()> call) const;

 private:
  struct Work;
  std::shared_ptr<Work> work_;
};

}  // namespace heddle
