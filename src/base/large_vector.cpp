#include "base/large_vector.h"

#include <new>

namespace heddle {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

LargeBlockHook& large_block_hook() {
  static LargeBlockHook hook = nullptr;
  return hook;
}

std::align_val_t alignment_for(std::size_t bytes, std::size_t least) {
  return std::align_val_t{bytes < kHugePage ? least : kHugePage};
}

}  // namespace

void set_large_block_hook(LargeBlockHook hook) { large_block_hook() = hook; }

void* allocate_large(std::size_t bytes, std::size_t alignment) {
  void* const block = ::operator new(bytes, alignment_for(bytes, alignment));
  if (bytes >= kHugePage && large_block_hook() != nullptr) {
    large_block_hook()(block, bytes - (bytes % kHugePage));
  }
  return block;
}

void free_large(void* block, std::size_t bytes, std::size_t alignment) {
  ::operator delete(block, alignment_for(bytes, alignment));
}

}  // namespace heddle
