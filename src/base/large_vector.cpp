#include "base/large_vector.h"

#include <sys/mman.h>

#include <new>

namespace heddle {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

std::align_val_t alignment_for(std::size_t bytes, std::size_t least) {
  return std::align_val_t{bytes < kHugePage ? least : kHugePage};
}

}  // namespace

void* allocate_large(std::size_t bytes, std::size_t alignment) {
  void* const block = ::operator new(bytes, alignment_for(bytes, alignment));
  // It is only advice, so a refusal changes nothing.
  if (bytes >= kHugePage) ::madvise(block, bytes - (bytes % kHugePage), MADV_HUGEPAGE);
  return block;
}

void free_large(void* block, std::size_t bytes, std::size_t alignment) {
  ::operator delete(block, alignment_for(bytes, alignment));
}

}  // namespace heddle
