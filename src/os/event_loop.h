#pragma once

#include <functional>
#include <memory>

#include "model/time.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace heddle {

// Dropping it ends the calls, and is safe from inside one of them.
using Subscription = std::shared_ptr<void>;

// The wall clock, on which time limits run: it carries on across restarts.
Time wall_time();

// The daemon's one thread. It hides Asio, whose headers are slow to compile.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  void run();
  void stop();

  // With no delay, the call comes after those for everything that is already ready.
  [[nodiscard]] Subscription after(Duration delay, std::function<void()> call);
  // Calls for as long as `fd` is readable. Drop the subscription before closing `fd`.
  [[nodiscard]] Subscription on_readable(int fd, std::function<void()> call);

  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

}  // namespace heddle
