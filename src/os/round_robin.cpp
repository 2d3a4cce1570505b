#include "os/round_robin.h"

namespace heddle {
namespace {

// Long enough for a burst of submissions to share one commit.
constexpr Duration kSlice{10};

}  // namespace

void RoundRobin::add(const std::string& client, std::function<void()> piece) {
  auto& pieces = waiting_[client];
  if (pieces.empty()) order_.push_back(client);
  pieces.push_back(std::move(piece));
  if (!next_slice_) next_slice_ = timers_.after({}, [this] { run_slice(); });
}

void RoundRobin::run_slice() {
  const Duration end = timers_.uptime() + kSlice;
  while (!order_.empty() && timers_.uptime() < end) {
    const auto client = waiting_.find(order_.front());
    order_.pop_front();
    const std::function<void()> piece = std::move(client->second.front());
    client->second.pop_front();
    if (client->second.empty()) {
      waiting_.erase(client);
    } else {
      order_.push_back(client->first);
    }
    piece();
  }
  next_slice_ = order_.empty() ? nullptr : timers_.after({}, [this] { run_slice(); });
}

}  // namespace heddle
