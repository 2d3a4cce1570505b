#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "os/event_loop.h"

namespace heddle {

// Runs calls that may block for good, such as reads of a hung file system, away from the event
// loop. One thread takes them in order, and another joins whenever none gets on. Threads end when
// there is no work, and nothing ever waits for one.
class BlockingPool {
 public:
  // Runs on the loop's thread, unless the pool is gone by then.
  using Report = std::function<void()>;
  // Runs on another thread, so it must own all that it touches.
  using Call = std::function<Report()>;

  explicit BlockingPool(EventLoop& loop);
  BlockingPool(const BlockingPool&) = delete;
  ~BlockingPool();

  // Refused while one of that name has not reported.
  bool start(const std::string& name, Call call);
  // For while the loop does not run: takes reports until all are in, or for at most so long.
  void wait(Duration longest);

 private:
  struct Shared;

  static void work(const std::shared_ptr<Shared>& shared);
  void take_reports();
  void look_for_stall();

  EventLoop& loop_;
  std::shared_ptr<Shared> shared_;
  std::set<std::string> out_;
  Subscription reports_;
  Subscription stall_check_;
};

}  // namespace heddle
