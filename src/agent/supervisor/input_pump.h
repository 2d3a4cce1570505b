#pragma once

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <string>

#include "core/model/attachment.h"
#include "os/fd.h"

namespace heddle {

// The writing end has this number or a higher one, above the supervisor's ordinary descriptors.
constexpr int kLowestInputFd = 48;

// Moves a descriptor to `lowest` or above, if it can.
Fd renumber_from(int lowest, Fd file);

// Carries a client's pieces to the pipe that is a task's standard input. The task sees the end of
// its input only after the last piece, so it never takes a part for the whole.
class InputPump {
 public:
  using Clock = std::chrono::steady_clock;

  // Both ends of the pipe. Ours shows how much the task has not read, and rules out SIGPIPE.
  InputPump(Fd writing_end, Fd reading_end);

  // Answers on `connection` when the task has read all, or after a while. That holds the client
  // back, and tells it how much of its own input it may use up.
  void take(const InputPiece& piece, Fd connection);
  void move_available();

  [[nodiscard]] pollfd watched() const;
  [[nodiscard]] Clock::time_point next_look() const;
  [[nodiscard]] InputProgress progress() const;
  // Whether the task has come to the end of what is not the whole, and is waiting for more.
  // It may have to look at all of the task's threads.
  [[nodiscard]] bool is_starved() const;

 private:
  Fd writing_end_;
  Fd reading_end_;
  std::string waiting_;  // Received, and not yet in the pipe.
  std::int64_t received_ = 0;
  bool is_complete_ = false;
  Fd caller_;
  Clock::time_point called_at_;
};

}  // namespace heddle
