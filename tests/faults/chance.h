#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

#include "base/time.h"

namespace heddle::faults {

// The one source of choices. It uses no distribution of the library's, since those differ from one
// library to the next.
class Chance {
 public:
  explicit Chance(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t count) { return engine_() % count; }
  // Never for 0.
  bool one_in(std::size_t count) { return count > 0 && below(count) == 0; }
  // Both ends included.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(below(static_cast<std::size_t>(most - least + 1)));
  }
  Duration between(Duration least, Duration most) {
    return Duration(between(least.count(), most.count()));
  }
  auto& among(auto& choices) { return choices[below(choices.size())]; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace heddle::faults
