#include "os/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "os/files.h"

namespace heddle {
namespace {

namespace asio = boost::asio;

struct Alarm {
  asio::steady_timer timer;
  std::function<void()> call;
};

struct Watch {
  Watch(asio::io_context& context, int fd, std::function<void()> on_ready)
      : descriptor(context, fd), call(std::move(on_ready)) {}
  ~Watch() { descriptor.release(); }

  asio::posix::stream_descriptor descriptor;
  std::function<void()> call;
};

void await_readable(const std::shared_ptr<Watch>& watch) {
  watch->descriptor.async_wait(
      asio::posix::descriptor_base::wait_read,
      [weak = std::weak_ptr(watch)](const boost::system::error_code& problem) {
        if (problem || weak.expired()) return;
        // The watch must not be kept alive here: the call may drop it and close its descriptor.
        const std::function<void()> call = weak.lock()->call;
        call();
        if (const auto alive = weak.lock()) await_readable(alive);
      });
}

}  // namespace

Time wall_time() {
  return Time(
      std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch()));
}

Duration machine_uptime() {
  timespec since_boot{};
  ::clock_gettime(CLOCK_BOOTTIME, &since_boot);
  return std::chrono::seconds(since_boot.tv_sec) +
         std::chrono::duration_cast<Duration>(std::chrono::nanoseconds(since_boot.tv_nsec));
}

EventLoop::EventLoop() : context_(std::make_unique<asio::io_context>(1)) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  context_->restart();  // Asio stops by itself whenever it has nothing to wait for.
  if (!is_stopped_) context_->run();
  is_stopped_ = false;
}

void EventLoop::stop() {
  is_stopped_ = true;
  context_->stop();
}

// A time namespace has an uptime of its own.
std::string EventLoop::boot_id() const {
  const Result<std::string> boot = read_file("/proc/sys/kernel/random/boot_id");
  return boot ? *boot + read_file("/proc/self/timens_offsets").value_or("") : "";
}

Subscription EventLoop::after(Duration delay, std::function<void()> call) {
  auto alarm = std::make_shared<Alarm>(asio::steady_timer(*context_, delay), std::move(call));
  auto ring = [weak = std::weak_ptr(alarm)](const boost::system::error_code& /*cancelled*/ = {}) {
    if (const auto alive = weak.lock()) alive->call();
  };
  if (delay > Duration::zero()) {
    alarm->timer.async_wait(std::move(ring));
  } else {
    asio::post(*context_, std::move(ring));
  }
  return alarm;
}

Subscription EventLoop::on_readable(int fd, std::function<void()> call) {
  auto watch = std::make_shared<Watch>(*context_, fd, std::move(call));
  await_readable(watch);
  return watch;
}

struct Mailbox::Work {
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> guard;
};

Mailbox::Mailbox(EventLoop& loop)
    : work_(std::make_shared<Work>(boost::asio::make_work_guard(loop.context()))) {}

void Mailbox::post(std::function<void()> call) const {
  boost::asio::post(work_->guard.get_executor(),
                    [alive = std::weak_ptr(work_), call = std::move(call)] {
                      if (!alive.expired()) call();
                    });
}

}  // namespace heddle
