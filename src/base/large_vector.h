#pragma once

#include <cstddef>
#include <vector>

namespace heddle {

// Is told of each new block that could lie on huge pages, as far as it fills them. The core makes
// no system calls, so a program sets this, before it starts a thread.
using LargeBlockHook = void (*)(void* block, std::size_t bytes);
void set_large_block_hook(LargeBlockHook hook);

// As operator new and delete.
void* allocate_large(std::size_t bytes, std::size_t alignment);
void free_large(void* block, std::size_t bytes, std::size_t alignment);

template <class Item>
struct LargeAllocator {
  using value_type = Item;

  LargeAllocator() = default;
  template <class Other>
  LargeAllocator(const LargeAllocator<Other>& /*other*/) {}

  Item* allocate(std::size_t count) {
    return static_cast<Item*>(allocate_large(count * sizeof(Item), alignof(Item)));
  }
  void deallocate(Item* items, std::size_t count) {
    free_large(items, count * sizeof(Item), alignof(Item));
  }
  bool operator==(const LargeAllocator&) const = default;
};

// For records that are read at random, and may be very many. On small pages, each such read would
// first wait for its address to be translated.
template <class Item>
using LargeVector = std::vector<Item, LargeAllocator<Item>>;

}  // namespace heddle
