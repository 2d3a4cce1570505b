#pragma once

#include <cstdint>
#include <map>

namespace heddle {

// Counts by key. A key whose count is 0 is not kept.
template <class Key>
class Tally {
 public:
  void add(const Key& key, std::int64_t more) {
    const auto entry = counts_.try_emplace(key).first;
    entry->second += more;
    if (entry->second == 0) counts_.erase(entry);
  }

  [[nodiscard]] std::int64_t of(const Key& key) const {
    const auto found = counts_.find(key);
    return found == counts_.end() ? 0 : found->second;
  }

  [[nodiscard]] bool empty() const { return counts_.empty(); }
  [[nodiscard]] auto begin() const { return counts_.begin(); }
  [[nodiscard]] auto end() const { return counts_.end(); }
  bool operator==(const Tally&) const = default;

 private:
  std::map<Key, std::int64_t> counts_;
};

}  // namespace heddle
