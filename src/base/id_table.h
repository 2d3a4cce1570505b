#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/prefetch.h"

namespace heddle {

// A hash table in one array, for what each job keeps about each of its tasks or nodes. Most jobs
// have one or two, for which a library's flat map would take kilobytes.
//
// Adding or erasing an entry may move the others.
template <class Id, class Value>
class IdTable {
 public:
  // Adds it if it is absent.
  Value& operator[](Id id) {
    if (Value* const known = find(id)) return *known;
    if (4 * ++size_ > 3 * entries_.size()) rebuild(std::max<std::size_t>(2, 2 * entries_.size()));
    Entry& entry = entries_[locate(id)];
    entry.id = id;
    return entry.value;
  }

  void erase(Id id) {
    if (size_ == 0) return;
    std::size_t gap = locate(id);
    if (!entries_[gap].is_used()) return;
    // Those that had to pass the gap move back, or no search would reach them.
    for (std::size_t at = wrap(gap + 1); entries_[at].is_used(); at = wrap(at + 1)) {
      if (wrap(at - home_of(entries_[at].id)) < wrap(at - gap)) continue;
      entries_[std::exchange(gap, at)] = std::move(entries_[at]);
    }
    entries_[gap] = {};
    if (8 * --size_ < entries_.size() && entries_.size() > 2) rebuild(entries_.size() / 2);
  }

  // Null if it is absent.
  [[nodiscard]] Value* find(Id id) {
    if (entries_.empty()) return nullptr;
    Entry& entry = entries_[locate(id)];
    return entry.is_used() ? &entry.value : nullptr;
  }
  [[nodiscard]] const Value* find(Id id) const { return const_cast<IdTable*>(this)->find(id); }

  [[nodiscard]] Value& at(Id id) {
    Value* const value = find(id);
    if (value == nullptr) abort_for("an id in use is known", std::source_location::current());
    return *value;
  }
  [[nodiscard]] const Value& at(Id id) const { return const_cast<IdTable*>(this)->at(id); }

  // The id is about to be looked up, added or erased, any of which may read the next entry too.
  void prefetch_place(Id id) const {
    if (entries_.empty()) return;
    const std::size_t home = home_of(id);
    prefetch_bytes(&entries_[home],
                   sizeof(Entry) * std::min<std::size_t>(2, entries_.size() - home));
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  // In no useful order.
  [[nodiscard]] auto values() const {
    return entries_ | std::views::filter(&Entry::is_used) | std::views::transform(&Entry::value);
  }

  [[nodiscard]] std::vector<Id> sorted_ids() const {
    std::vector<Id> ids;
    ids.reserve(size_);
    for (const Entry& entry : entries_) {
      if (entry.is_used()) ids.push_back(entry.id);
    }
    std::ranges::sort(ids);
    return ids;
  }

 private:
  static constexpr Id kUnused = static_cast<Id>(~0ULL);

  struct Entry {
    Id id = kUnused;
    Value value{};

    [[nodiscard]] bool is_used() const { return id != kUnused; }
  };

  [[nodiscard]] std::size_t wrap(std::size_t at) const { return at & (entries_.size() - 1); }

  // Multiplying by the golden ratio spreads a run of ids evenly.
  [[nodiscard]] std::size_t home_of(Id id) const {
    const std::uint64_t mixed = static_cast<std::uint64_t>(id) * 0x9e37'79b9'7f4a'7c15U;
    return ((mixed >> 32U) * entries_.size()) >> 32U;
  }

  // Where it is, or else where it would go.
  [[nodiscard]] std::size_t locate(Id id) const {
    std::size_t at = home_of(id);
    while (entries_[at].is_used() && entries_[at].id != id) at = wrap(at + 1);
    return at;
  }

  void rebuild(std::size_t capacity) {
    for (Entry& entry : std::exchange(entries_, std::vector<Entry>(capacity))) {
      if (entry.is_used()) entries_[locate(entry.id)] = std::move(entry);
    }
  }

  std::vector<Entry> entries_;
  std::size_t size_ = 0;
};

}  // namespace heddle
