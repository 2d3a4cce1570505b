#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>

#include "base/error.h"
#include "base/time.h"

namespace heddle {

// One end of a session's connection.
template <class Outgoing>
struct Wire {
  std::function<void(const Outgoing&)> send;
  // Ends the session, and may destroy it.
  std::function<void(const Error&)> hang_up;
};

// Numbers what goes out on a wire, checks what comes in, and notices silence.
template <class Outgoing>
class Line {
 public:
  explicit Line(Wire<Outgoing> wire) : wire_(std::move(wire)) {}

  void send(Outgoing message) {
    message.number = ++sent_;
    wire_.send(message);
  }

  // The caller must touch nothing of the session afterwards.
  void hang_up(const Error& why) const {
    const auto call = wire_.hang_up;
    call(why);
  }

  // Whether to act on the message. If not, it may have hung up.
  [[nodiscard]] bool accept(std::uint64_t number) {
    if (number <= received_) return false;
    if (number > ++received_) {
      hang_up({.code = ErrorCode::kUnavailable, .cause = "a message was lost"});
      return false;
    }
    silent_ticks_ = 0;
    return true;
  }

  // Call once in each `interval`. Ticks are counted, not time, so a stall of this process is not
  // taken for the peer's. Returns false if it has hung up.
  [[nodiscard]] bool tick(Duration interval) {
    if (++silent_ticks_ <= std::max<std::int64_t>(kLeastTicks, kLeastPatience / interval)) {
      return true;
    }
    hang_up({.code = ErrorCode::kUnavailable, .cause = "it has stopped answering"});
    return false;
  }

 private:
  static constexpr std::int64_t kLeastTicks = 2;
  static constexpr Duration kLeastPatience{2000};

  Wire<Outgoing> wire_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  std::int64_t silent_ticks_ = 0;
};

}  // namespace heddle
