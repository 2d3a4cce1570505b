#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/sched/ledger/shape_table.h"

namespace heddle {

// The users who wait for one resource in a leaf with a min_user_share, summed up by what they ask
// for. A check of that limit then looks at each sort of user, and not at each user.
class WaitingUsers {
 public:
  struct Sort {
    double weight = 1;
    std::vector<Need> needs;  // Those that no limit on the user stops, in order and each once.

    auto operator<=>(const Sort&) const = default;
  };
  struct Sum {
    std::int64_t users = 0;
    std::int64_t used = 0;
  };
  // The resource, and the leaf's quotas that the limits on its users follow from.
  using Basis = std::pair<Kind, std::array<Room, 4>>;

  // Forgets every user if the basis is another than before, and returns whether it is.
  bool rebase(const Basis& basis) {
    if (basis == basis_) return false;
    *this = {};
    basis_ = basis;
    return true;
  }
  // What the user has or waits for has changed.
  void touch(const std::string& user) {
    // One who has left must not stay here while nobody asks.
    if (stale_.size() > (2 * users_.size()) + kFewStale) *this = {};
    if (basis_.first != kKinds) stale_.insert(user);
  }
  [[nodiscard]] std::set<std::string> take_stale() { return std::exchange(stale_, {}); }

  // A user with no needs is left out.
  void set(const std::string& user, const Sort& sort, std::int64_t used) {
    if (const auto before = users_.extract(user)) {
      const auto sum = sums_.find(before.mapped().first);
      sum->second.used -= before.mapped().second;
      if (--sum->second.users == 0) sums_.erase(sum);
    }
    if (sort.needs.empty()) return;
    Sum& sum = sums_[sort];
    ++sum.users;
    sum.used += used;
    users_.try_emplace(user, sort, used);
  }
  [[nodiscard]] const std::map<Sort, Sum>& sums() const { return sums_; }

 private:
  static constexpr std::size_t kFewStale = 64;

  Basis basis_{kKinds, {}};
  std::map<std::string, std::pair<Sort, std::int64_t>> users_;
  std::map<Sort, Sum> sums_;
  std::set<std::string> stale_;
};

}  // namespace heddle
