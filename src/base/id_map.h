#pragma once

#include <cstddef>
#include <map>
#include <type_traits>
#include <utility>

#include "base/id_table.h"

namespace heddle {

// A std::map with a hash table beside it, since a walk down a large tree costs several cache
// misses. It lists its values in order of id. They never move, except that a number is found in the
// table itself: it cannot be changed, and a pointer to it lasts until the next add() or erase().
template <class Id, class Value>
class IdMap {
  static constexpr bool kCopies = std::is_integral_v<Value>;
  using Found = std::conditional_t<kCopies, const Value, Value>;
  using Indexed = std::conditional_t<kCopies, Value, Value*>;

 public:
  IdMap() = default;
  IdMap(const IdMap& other) : all_(other.all_) {
    for (auto entry = all_.begin(); entry != all_.end(); ++entry) index(entry);
  }
  IdMap(IdMap&&) noexcept = default;
  IdMap& operator=(IdMap other) noexcept {
    all_.swap(other.all_);
    std::swap(table_, other.table_);
    return *this;
  }
  ~IdMap() = default;

  // The id must be new.
  Found& add(Id id, Value value) {
    index(all_.emplace_hint(all_.end(), id, std::move(value)));
    return at(id);
  }

  void erase(Id id) {
    all_.erase(id);
    table_.erase(id);
  }

  // Null if it is absent.
  [[nodiscard]] Found* find(Id id) {
    const Indexed* const entry = table_.find(id);
    return entry == nullptr ? nullptr : &value_of(*entry);
  }
  [[nodiscard]] const Value* find(Id id) const { return const_cast<IdMap*>(this)->find(id); }

  [[nodiscard]] Found& at(Id id) { return value_of(table_.at(id)); }
  [[nodiscard]] const Value& at(Id id) const { return value_of(table_.at(id)); }
  // The id is about to be looked up.
  void prefetch_place(Id id) const { table_.prefetch_place(id); }

  [[nodiscard]] std::size_t size() const { return all_.size(); }
  [[nodiscard]] auto begin() { return all_.begin(); }
  [[nodiscard]] auto end() { return all_.end(); }
  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }
  [[nodiscard]] auto upper_bound(Id id) const { return all_.upper_bound(id); }

 private:
  void index(typename std::map<Id, Value>::iterator entry) {
    if constexpr (kCopies) {
      table_[entry->first] = entry->second;
    } else {
      table_[entry->first] = &entry->second;
    }
  }

  static Found& value_of(const Indexed& entry) {
    if constexpr (kCopies) {
      return entry;  // NOLINT(bugprone-return-const-ref-from-parameter): it is in the table.
    } else {
      return *entry;
    }
  }

  std::map<Id, Value> all_;
  IdTable<Id, Indexed> table_;
};

}  // namespace heddle
