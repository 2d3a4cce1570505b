#pragma once

#include <poll.h>

#include <array>
#include <cstdint>

#include "agent/logs/task_log.h"
#include "agent/supervisor/task_order.h"
#include "agent/supervisor/task_process.h"
#include "core/model/attempt.h"
#include "os/fd.h"

namespace heddle {

// Carries one pipe to one log.
class OutputPump {
 public:
  OutputPump(Fd pipe, const TaskOrder& order, Stream stream);

  [[nodiscard]] int fd() const { return pipe_.get(); }
  [[nodiscard]] std::int64_t lost_bytes() const { return log_.lost_bytes(); }
  void move_available();

 private:
  Fd pipe_;
  LogWriter log_;
};

// The supervisor's ends of a task's standard streams.
class TaskStreams {
 public:
  // Takes the streams' pipes out of `process`.
  TaskStreams(const TaskOrder& order, TaskProcess& process);

  // Call move_available() when one of these is ready.
  [[nodiscard]] std::array<pollfd, 2> watched() const;
  // Bounded, so that a flood cannot keep a signal waiting.
  void move_available();
  // Call when the task's last process has gone. Says in `outcome` what was lost.
  void finish(Outcome& outcome);

 private:
  OutputPump out_;
  OutputPump err_;
};

}  // namespace heddle
