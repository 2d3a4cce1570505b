#pragma once

#include <cstddef>
#include <map>
#include <utility>

#include "base/id_table.h"

namespace heddle {

// A std::map with a hash table beside it, since a walk down a large tree costs several cache
// misses. Its values never move, and are listed in order of id.
template <class Id, class Value>
class IdMap {
 public:
  IdMap() = default;
  IdMap(const IdMap& other) : all_(other.all_) {
    for (auto entry = all_.begin(); entry != all_.end(); ++entry) table_[entry->first] = entry;
  }
  IdMap(IdMap&&) noexcept = default;
  IdMap& operator=(IdMap other) noexcept {
    all_.swap(other.all_);
    std::swap(table_, other.table_);
    return *this;
  }
  ~IdMap() = default;

  // The id must be new.
  Value& add(Id id, Value value) {
    return (table_[id] = all_.emplace_hint(all_.end(), id, std::move(value)))->second;
  }

  void erase(Id id) {
    all_.erase(table_.at(id));
    table_.erase(id);
  }

  // Null if it is absent.
  [[nodiscard]] Value* find(Id id) {
    const auto* const entry = table_.find(id);
    return entry == nullptr ? nullptr : &(*entry)->second;
  }
  [[nodiscard]] const Value* find(Id id) const { return const_cast<IdMap*>(this)->find(id); }

  [[nodiscard]] Value& at(Id id) { return table_.at(id)->second; }
  [[nodiscard]] const Value& at(Id id) const { return table_.at(id)->second; }
  // The id is about to be looked up.
  void prefetch_place(Id id) const { table_.prefetch_place(id); }

  [[nodiscard]] std::size_t size() const { return all_.size(); }
  [[nodiscard]] auto begin() { return all_.begin(); }
  [[nodiscard]] auto end() { return all_.end(); }
  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }
  [[nodiscard]] auto upper_bound(Id id) const { return all_.upper_bound(id); }

 private:
  std::map<Id, Value> all_;
  IdTable<Id, typename std::map<Id, Value>::iterator> table_;
};

}  // namespace heddle
