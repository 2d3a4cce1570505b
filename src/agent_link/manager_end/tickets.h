#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "os/timers.h"

namespace heddle {

// Who waits for an agent's answer to which question.
template <class T>
class Tickets {
 public:
  using Call = std::function<void(std::optional<T>)>;

  // The question goes out with the number that last() then gives.
  [[nodiscard]] Subscription issue(Call call) {
    auto held = std::make_shared<Call>(std::move(call));
    waiting_[++last_] = held;
    return held;
  }
  [[nodiscard]] std::uint64_t last() const { return last_; }

  void answer(std::uint64_t ticket, std::optional<T> value) {
    const auto found = waiting_.extract(ticket);
    if (const auto call = found.empty() ? nullptr : found.mapped().lock()) {
      (*call)(std::move(value));
    }
  }

  // Answers all with nothing.
  void give_up() {
    for (const auto& [ticket, weak] : std::exchange(waiting_, {})) {
      if (const auto call = weak.lock()) (*call)(std::nullopt);
    }
  }

 private:
  std::map<std::uint64_t, std::weak_ptr<Call>> waiting_;
  std::uint64_t last_ = 0;
};

}  // namespace heddle
