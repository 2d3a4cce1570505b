#include "agent_link/agent_end/manager_list.h"

#include <algorithm>

namespace heddle::agent_link {
namespace {

// About as long as another manager needs to take over.
constexpr Duration kShunFor{3000};
// It doubles with each hang, or a leader that is merely busy with many agents would never finish
// one.
constexpr Duration kFirstPatience{2000};
constexpr int kMostDoublings = 3;
// Tries are close together for the seconds of a fail-over, and further apart in an outage.
constexpr int kQuickTries = 50;
constexpr Duration kQuickDelay{100};
constexpr Duration kSlowDelay{1000};

}  // namespace

std::size_t ManagerList::position_of(const std::string& address) {
  const auto found = std::ranges::find(entries_, address, &Entry::address);
  const auto position = static_cast<std::size_t>(found - entries_.begin());
  if (found == entries_.end()) entries_.push_back({.address = address});
  return position;
}

void ManagerList::add(const std::vector<std::string>& addresses) {
  for (const std::string& address : addresses) position_of(address);
}

void ManagerList::note_welcome(const std::string& address) {
  failures_ = 0;
  entries_[position_of(address)].hangs = 0;
}

void ManagerList::prefer(const std::string& leader) { next_ = position_of(leader); }

void ManagerList::note_hang(const std::string& address, Duration now) {
  Entry& entry = entries_[position_of(address)];
  entry.shunned_until = now + kShunFor;
  entry.hangs = std::min(entry.hangs + 1, kMostDoublings);
}

ManagerList::Try ManagerList::next(Duration now, std::uint32_t chance) {
  const Entry* chosen = nullptr;
  for (std::size_t tried = 0; tried <= entries_.size(); ++tried) {
    chosen = &entries_[next_++ % entries_.size()];
    if (chosen->shunned_until <= now) break;
  }
  const Duration base = failures_ < kQuickTries ? kQuickDelay : kSlowDelay;
  const Duration delay =
      failures_++ == 0 ? Duration::zero() : base + Duration(chance % base.count());
  return {.address = chosen->address,
          .delay = delay,
          .patience = kFirstPatience * (1 << chosen->hangs)};
}

std::vector<std::string> ManagerList::addresses() const {
  std::vector<std::string> addresses;
  addresses.reserve(entries_.size());
  for (const Entry& entry : entries_) addresses.push_back(entry.address);
  return addresses;
}

}  // namespace heddle::agent_link
