#include "os/blocking_pool.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.h"
#include "os/fd.h"
#include "os/log.h"
#include "os/process.h"

namespace heddle {
namespace {

constexpr Duration kStallAfter = std::chrono::milliseconds(20);
constexpr Duration kAfterRefusal = std::chrono::seconds(10);
constexpr int kMostPoolThreads = 64;

}  // namespace

struct BlockingPool::Shared {
  const Fd bell{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex;
  std::deque<std::pair<std::string, Call>> waiting;
  std::vector<std::pair<std::string, Report>> done;
  int threads = 0;
  bool got_on = false;  // A call was taken since the last look.
};

BlockingPool::BlockingPool(EventLoop& loop) : loop_(loop), shared_(std::make_shared<Shared>()) {
  ensure(static_cast<bool>(shared_->bell), "the daemon can open a descriptor");
  reports_ = loop.on_readable(shared_->bell.get(), [this] { take_reports(); });
}

BlockingPool::~BlockingPool() {
  reports_.reset();
  const std::scoped_lock lock(shared_->mutex);
  shared_->waiting.clear();
}

bool BlockingPool::start(const std::string& name, Call call) {
  if (!out_.insert(name).second) return false;
  bool is_unmanned = false;
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->waiting.emplace_back(name, std::move(call));
    is_unmanned = shared_->threads == 0 && shared_->waiting.size() == 1;
  }
  if (is_unmanned || !stall_check_) look_for_stall();
  return true;
}

void BlockingPool::wait(Duration longest) {
  const auto deadline = std::chrono::steady_clock::now() + longest;
  while (!out_.empty() && std::chrono::steady_clock::now() < deadline) {
    pollfd bell{.fd = shared_->bell.get(), .events = POLLIN};
    if (::poll(&bell, 1, kStallAfter.count()) == 0) look_for_stall();
    take_reports();
  }
}

void BlockingPool::work(const std::shared_ptr<Shared>& shared) {
  std::unique_lock lock(shared->mutex);
  while (!shared->waiting.empty()) {
    auto [name, call] = std::move(shared->waiting.front());
    shared->waiting.pop_front();
    shared->got_on = true;
    lock.unlock();
    Report report = call();
    lock.lock();
    if (shared->done.empty()) ::eventfd_write(shared->bell.get(), 1);
    shared->done.emplace_back(std::move(name), std::move(report));
  }
  --shared->threads;
}

void BlockingPool::take_reports() {
  std::unique_lock lock(shared_->mutex);
  eventfd_t rings = 0;
  ::eventfd_read(shared_->bell.get(), &rings);
  const auto done = std::exchange(shared_->done, {});
  lock.unlock();
  for (const auto& [name, report] : done) {
    out_.erase(name);
    report();
  }
}

void BlockingPool::look_for_stall() {
  stall_check_.reset();
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->waiting.empty()) return;
  const bool got_on = std::exchange(shared_->got_on, false);
  if (shared_->threads == kMostPoolThreads) {
    // Each of them will look for more when it is free.
    return;
  }
  Duration delay = kStallAfter;
  if (shared_->threads == 0 || !got_on) {
    try {
      const SignalBlock leaves_signals_to_the_loop;
      std::thread(work, shared_).detach();
      ++shared_->threads;
    } catch (const std::system_error& refusal) {
      log_warning(std::string("cannot start a thread: ") + refusal.what());
      delay = kAfterRefusal;
    }
  }
  stall_check_ = loop_.after(delay, [this] { look_for_stall(); });
}

}  // namespace heddle
