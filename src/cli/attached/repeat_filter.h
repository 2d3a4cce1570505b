#pragma once

#include <boost/crc.hpp>
#include <cstdint>
#include <string>
#include <string_view>

namespace heddle {

// For one task's output to a place from which nothing can be taken back. While a later attempt
// writes what has been printed already, nothing is printed, so the two make one whole.
class RepeatFilter {
 public:
  void begin_attempt();
  // Returns what to print of the attempt's next bytes.
  std::string pass(std::string_view bytes);

  // Whether all that has been printed is this attempt's output, and nothing else.
  [[nodiscard]] bool is_exact() const { return !has_differed_ && seen_.bytes == printed_.bytes; }

 private:
  // The start of a stream is kept, and the rest only summed.
  struct Digest {
    std::int64_t bytes = 0;
    std::string head;
    boost::crc_optimal<64, 0x42F0E1EBA9EA3693, ~std::uint64_t{0}, 0, true, true> rest;

    void add(std::string_view more);
  };

  Digest printed_;
  Digest seen_;
  bool has_differed_ = false;
};

}  // namespace heddle
