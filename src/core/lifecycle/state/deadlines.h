#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "base/time.h"

namespace heddle {

// When attempts are due, earliest first. Most end long before that, so an entry is not looked for
// when it lapses: `stands(entry)` says whether it still counts, and the others are swept out later.
class Deadlines {
 public:
  using Entry = std::pair<Time, AttemptId>;

  template <class Stands>
  void add(const Entry& entry, const Stands& stands) {
    if (heap_.size() >= sweep_at_) {
      std::erase_if(heap_, std::not_fn(stands));
      std::ranges::make_heap(heap_, std::greater());
      sweep_at_ = kLeastSweep + (4 * heap_.size());
    }
    heap_.push_back(entry);
    std::ranges::push_heap(heap_, std::greater());
  }

  template <class Stands>
  std::optional<Entry> first(const Stands& stands) {
    while (!heap_.empty() && !stands(heap_.front())) {
      std::ranges::pop_heap(heap_, std::greater());
      heap_.pop_back();
    }
    return heap_.empty() ? std::nullopt : std::optional(heap_.front());
  }

 private:
  static constexpr std::size_t kLeastSweep = 256;

  std::vector<Entry> heap_;
  std::size_t sweep_at_ = kLeastSweep;
};

}  // namespace heddle
