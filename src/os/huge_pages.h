#pragma once

#include <sys/mman.h>

#include <cstddef>

#include "base/large_vector.h"

namespace heddle {

// From now on, the core's large arrays ask the kernel for huge pages. That is only advice, so a
// refusal changes nothing.
inline void use_huge_pages() {
  set_large_block_hook(
      [](void* block, std::size_t bytes) { ::madvise(block, bytes, MADV_HUGEPAGE); });
}

}  // namespace heddle
