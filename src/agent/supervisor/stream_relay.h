#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/model/attachment.h"
#include "core/model/log_read.h"
#include "os/event_loop.h"

namespace heddle {

// Passes what attached clients say on to the supervisors of their tasks.
class StreamRelay {
 public:
  using InputAnswer = std::function<void(std::optional<InputProgress>)>;

  // `folder` is that of the attempts' files.
  StreamRelay(EventLoop& loop, std::string folder) : loop_(loop), folder_(std::move(folder)) {}

  [[nodiscard]] std::string socket_of(AttemptId id) const;

  // A supervisor listens only once it needs to hear these two.
  void tell_read(const LogAsk& ask) const;
  void tell_attachment(AttemptId id, bool is_attached) const;
  // Answers once and later, with nothing if the supervisor does not.
  [[nodiscard]] Subscription pass_input(const InputPiece& piece, InputAnswer answer) const;

 private:
  EventLoop& loop_;
  std::string folder_;
};

}  // namespace heddle
