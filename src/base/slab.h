#pragma once

#include <cstdint>
#include <vector>

#include "base/large_vector.h"

namespace heddle {

// A vector whose positions are used again once they are freed, the latest first.
template <class Item>
class Slab {
 public:
  // A position that was used before still has its old item.
  std::uint32_t allocate() {
    if (unused_.empty()) {
      items_.emplace_back();
      return size() - 1;
    }
    const std::uint32_t position = unused_.back();
    unused_.pop_back();
    return position;
  }
  void free(std::uint32_t position) { unused_.push_back(position); }

  Item& operator[](std::uint32_t position) { return items_[position]; }
  const Item& operator[](std::uint32_t position) const { return items_[position]; }
  // Unused positions count too.
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(items_.size()); }

 private:
  LargeVector<Item> items_;
  std::vector<std::uint32_t> unused_;
};

}  // namespace heddle
