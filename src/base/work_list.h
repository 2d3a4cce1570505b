#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace heddle {

// Positions that need another look, each once, in the order in which they were first added. It
// keeps a bit for each, so adding one does not wait for the record that it stands for.
template <class Id>
class WorkList {
 public:
  void add(Id id) {
    const auto at = static_cast<std::size_t>(id);
    if (at >= is_listed_.size()) is_listed_.resize(2 * (at + 1));
    if (is_listed_[at]) return;
    is_listed_[at] = true;
    ids_.push_back(id);
  }

  void clear() {
    for (const Id id : ids_) is_listed_[static_cast<std::size_t>(id)] = false;
    ids_.clear();
  }

  [[nodiscard]] bool contains(Id id) const {
    const auto at = static_cast<std::size_t>(id);
    return at < is_listed_.size() && is_listed_[at];
  }
  [[nodiscard]] bool empty() const { return ids_.empty(); }
  [[nodiscard]] std::span<const Id> ids() const { return ids_; }

 private:
  std::vector<bool> is_listed_;
  std::vector<Id> ids_;
};

}  // namespace heddle
