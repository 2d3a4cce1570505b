#pragma once

#include <map>
#include <set>

#include "core/lifecycle/round.h"
#include "core/lifecycle/task_runner.h"

namespace heddle {

// The cancellations and time limits of rounds that a full store refused. They are carried out all
// the same, since the task may be what fills the disk, and are stored with the first round that is.
class UnstoredStops {
 public:
  // Returns a round that has only those orders.
  Round take_from(const Round& refused);
  // Call for each new Control before it hears from the nodes, so that it knows why tasks ended.
  void repeat(TaskRunner& tasks) const;

 private:
  std::map<JobId, Urgency> cancelled_;
  std::set<AttemptId> out_of_time_;
};

}  // namespace heddle
