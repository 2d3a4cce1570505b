#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "sched/books.h"
#include "sched/queue_limits.h"
#include "sched/shared_cores.h"

namespace heddle {

// The books as they would be with some tasks gone and others started. It changes the books
// themselves, so that the usual tests of room, rules and limits judge it, and undoes all at its
// end.
class Future {
 public:
  Future(Books& books, const SharedCores& shared_cores)
      : books_(books), shared_cores_(shared_cores) {}
  Future(const Future&) = delete;
  Future& operator=(const Future&) = delete;
  ~Future() { undo_to(0); }

  // Does nothing if the task is gone already.
  void end(NodeId node, Task& task);
  // Starts a task if room, rules and limits allow it.
  bool start(JobSlot slot, const Spot& spot);
  // All of them or, where one cannot start, none.
  bool start_all(JobSlot slot, const std::vector<Spot>& spots);

  [[nodiscard]] bool has_place(JobSlot slot, const Spot& spot) const;
  [[nodiscard]] std::optional<Breach> find_limit(JobSlot slot, std::uint32_t group) const;

  [[nodiscard]] std::size_t mark() const { return steps_.size(); }
  void undo_to(std::size_t mark);

 private:
  struct Step {
    Task* ended = nullptr;  // Else a task started.
    JobSlot job = 0;
    Spot spot;
    bool opened_job = false;
  };

  Books& books_;
  const SharedCores& shared_cores_;
  std::vector<Step> steps_;
};

}  // namespace heddle
