#include "cli/attached/repeat_filter.h"

#include <algorithm>

#include "base/units.h"

namespace heddle {
namespace {

constexpr std::size_t kDigestHeadBytes = 64 * kKiB;

}  // namespace

void RepeatFilter::Digest::add(std::string_view more) {
  bytes += std::ssize(more);
  const std::size_t for_head = std::min(more.size(), kDigestHeadBytes - head.size());
  head += more.substr(0, for_head);
  more.remove_prefix(for_head);
  rest.process_bytes(more.data(), more.size());
}

void RepeatFilter::begin_attempt() { seen_ = Digest(); }

std::string RepeatFilter::pass(std::string_view bytes) {
  if (has_differed_) return std::string(bytes);
  if (seen_.bytes < printed_.bytes) {
    const std::string_view repeated =
        bytes.substr(0, static_cast<std::size_t>(printed_.bytes - seen_.bytes));
    const std::size_t matched = seen_.head.size();
    seen_.add(repeated);
    if (!std::string_view(printed_.head).substr(matched).starts_with(seen_.head.substr(matched))) {
      has_differed_ = true;  // It is still early enough to print this attempt's output whole.
      return seen_.head.substr(0, matched).append(bytes);
    }
    bytes.remove_prefix(repeated.size());
    has_differed_ =
        seen_.bytes == printed_.bytes && seen_.rest.checksum() != printed_.rest.checksum();
  }
  printed_.add(bytes);
  seen_.bytes += std::ssize(bytes);
  return std::string(bytes);
}

}  // namespace heddle
