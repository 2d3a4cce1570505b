#pragma once

#include <map>
#include <memory>

#include "manager/log_source.h"
#include "manager/manager.h"
#include "os/timers.h"

namespace heddle {

// Tells the nodes, for as long as a job that was submitted as attached is unfinished, whether its
// client is still there. A client is there while it has a request open, so one that is stopped, or
// that waits for its own reader, keeps its tasks waiting as a pipe would.
class Attachments {
 public:
  // Takes in the jobs that the manager has already.
  Attachments(Timers& timers, Manager& manager, LogSource& nodes);
  Attachments(const Attachments&) = delete;
  Attachments& operator=(const Attachments&) = delete;

  // For a job that has just been admitted.
  void add(JobId id);
  // The client counts as there until this is dropped, and a short while longer.
  [[nodiscard]] Subscription hold(JobId id);

 private:
  struct Client {
    std::weak_ptr<void> request;
    int ticks_left = 0;  // Ticks are counted, so a stall of this process is not taken for its.
    Subscription job_changed;
  };

  void add(JobId id, Duration patience);
  void tick();

  Timers& timers_;
  Manager& manager_;
  LogSource& nodes_;
  std::map<JobId, Client> clients_;
  Subscription next_tick_;
};

}  // namespace heddle
