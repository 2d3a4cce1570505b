#pragma once

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/logs/task_log.h"
#include "agent/supervisor/input_pump.h"
#include "agent/supervisor/stream_socket.h"
#include "agent/supervisor/task_order.h"
#include "agent/supervisor/task_process.h"
#include "core/model/attempt.h"
#include "os/fd.h"

namespace heddle {

// Carries one pipe to one log.
class OutputPump {
 public:
  OutputPump(Fd pipe, const TaskOrder& order, Stream stream);

  // With `waits_for_reader`, it leaves the pipe to fill up before it drops what that has not read.
  void move_available(bool waits_for_reader);
  void note_read(std::int64_t offset);

  [[nodiscard]] pollfd watched() const;
  [[nodiscard]] bool is_held() const { return !held_.empty(); }
  [[nodiscard]] const LogWriter& log() const { return log_; }

 private:
  void put(std::string_view bytes, bool waits_for_reader);

  Fd pipe_;
  LogWriter log_;
  std::string held_;  // Out of the pipe, and not yet in the log.
  std::int64_t read_up_to_ = 0;
};

// The supervisor's ends of a task's standard streams.
class TaskStreams {
 public:
  using Clock = std::chrono::steady_clock;

  // Takes the streams' pipes out of `process`.
  TaskStreams(const TaskOrder& order, TaskProcess& process);

  // Call move_available() when one of these is ready, or at next_look().
  [[nodiscard]] std::vector<pollfd> watched() const;
  [[nodiscard]] Clock::time_point next_look() const;
  // Bounded, so that a flood cannot keep a signal waiting.
  void move_available();

  // Whether output is waiting for the attached client. The attempt must not end meanwhile.
  [[nodiscard]] bool is_held() const { return out_.is_held() || err_.is_held(); }
  // For a task that is being stopped, which a slow client must not keep from its last work.
  void stop_holding();
  // Whether the task wants input that will never come. It must then be killed.
  [[nodiscard]] bool is_input_cut_off() const { return is_input_cut_off_; }

  // Call when the first process has ended. What it left behind may still be passing its output on,
  // as `tee` does, and has a short time for that.
  void begin_drain();
  [[nodiscard]] bool is_drain_over() const { return is_drain_over_; }

  // Call when the task's last process has gone. Says in `outcome` what went through.
  void finish(Outcome& outcome);

 private:
  void listen();
  void take_calls();
  void move_output();
  void advance_drain(bool was_held);
  [[nodiscard]] std::int64_t output_bytes() const;

  const StreamOrder& order_;
  OutputPump out_;
  OutputPump err_;
  std::optional<InputPump> in_;
  std::optional<StreamSocket> socket_;
  std::optional<Error> socket_failure_;
  bool may_hold_;
  bool has_client_gone_ = false;
  std::optional<Clock::time_point> heard_at_;  // Or when it began to listen.
  bool is_input_cut_off_ = false;
  std::optional<Clock::time_point> drain_until_;
  std::int64_t bytes_before_drain_ = 0;
  bool is_drain_over_ = false;
};

}  // namespace heddle
