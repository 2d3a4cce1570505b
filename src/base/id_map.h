#pragma once

#include <bit>
#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "base/error.h"

namespace heddle {

// A std::map whose keys are given out in sequence, so that a table by their low bits finds nearly
// all of them in one step. A walk down a large tree costs several cache misses.
template <class Id, class Value>
class IdMap {
 public:
  IdMap() = default;
  IdMap(const IdMap& other) : all_(other.all_) { index(); }
  IdMap(IdMap&&) noexcept = default;
  IdMap& operator=(IdMap other) noexcept {
    all_.swap(other.all_);
    table_.swap(other.table_);
    return *this;
  }
  ~IdMap() = default;

  // The id must be new.
  Value& add(Id id, Value value) {
    const auto entry = all_.emplace_hint(all_.end(), id, std::move(value));
    if (all_.size() > kFew && all_.size() > table_.size() / 2) index();
    if (!table_.empty()) table_[position(id)] = entry;
    return entry->second;
  }

  void erase(Id id) {
    const auto entry = locate(id);
    if (!table_.empty() && table_[position(id)] == entry) table_[position(id)] = {};
    all_.erase(entry);
  }

  // Null if it is absent.
  [[nodiscard]] Value* find(Id id) {
    const auto entry = locate(id);
    return entry == all_.end() ? nullptr : &entry->second;
  }
  [[nodiscard]] const Value* find(Id id) const { return const_cast<IdMap*>(this)->find(id); }

  [[nodiscard]] Value& at(Id id) { return *found(find(id)); }
  [[nodiscard]] const Value& at(Id id) const { return *found(find(id)); }

  [[nodiscard]] std::size_t size() const { return all_.size(); }
  [[nodiscard]] auto begin() { return all_.begin(); }
  [[nodiscard]] auto end() { return all_.end(); }
  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }
  [[nodiscard]] auto upper_bound(Id id) const { return all_.upper_bound(id); }

 private:
  using Slot = typename std::map<Id, Value>::iterator;
  static constexpr std::size_t kFew = 4;

  static auto* found(auto* value) {
    ensure(value != nullptr, "an id that is in use is known");
    return value;
  }

  [[nodiscard]] std::size_t position(Id id) const {
    return static_cast<std::size_t>(id) & (table_.size() - 1);
  }

  Slot locate(Id id) {
    const auto entry = table_.empty() ? Slot{} : table_[position(id)];
    return entry != Slot{} && entry->first == id ? entry : all_.find(id);
  }

  void index() {
    table_.assign(std::bit_ceil(all_.size() * 3), {});
    for (auto entry = all_.begin(); entry != all_.end(); ++entry) {
      table_[position(entry->first)] = entry;
    }
  }

  std::map<Id, Value> all_;
  std::vector<Slot> table_;
};

}  // namespace heddle
