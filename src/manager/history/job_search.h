#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "manager/history/job_index.h"
#include "os/timers.h"
#include "store/store.h"

namespace heddle {

// Keeps a JobIndex equal to the store. It costs nothing until the first search, which has the store
// read a little in each turn of the event loop.
class JobSearch {
 public:
  using Ready = std::function<void(const Result<>&)>;

  // Both must outlive it.
  JobSearch(Timers& timers, Store& store) : timers_(timers), store_(store) {}
  JobSearch(const JobSearch&) = delete;
  JobSearch& operator=(const JobSearch&) = delete;

  // Calls once, now or later, when index() is whole or the store could not be read.
  [[nodiscard]] Subscription when_ready(Ready call);
  [[nodiscard]] const JobIndex& index() const { return index_; }

 private:
  void take_step();
  Result<> load_some();
  void follow(const Batch& batch);

  Timers& timers_;
  Store& store_;
  JobIndex index_;
  JobId last_loaded_{};
  bool is_whole_ = false;
  std::deque<std::weak_ptr<Ready>> waiting_;
  Subscription commits_;
  Subscription step_;
};

}  // namespace heddle
