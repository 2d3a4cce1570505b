#include "base/clip.h"

#include <algorithm>

namespace heddle {
namespace {

constexpr std::size_t kLongestPlace = 512;
constexpr std::size_t kLongestSentence = 2048;

std::string clip(const std::string& text, std::size_t most) {
  if (text.size() <= most) return text;
  const auto start_of_letter = [&](std::size_t at) {
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U) --at;
    return at;
  };
  return text.substr(0, start_of_letter(most / 2)) + "..." +
         text.substr(std::max(start_of_letter(text.size() - (most / 4)), text.size() - (most / 3)));
}

}  // namespace

Error clipped(const Error& error) {
  return {.code = error.code,
          .place = clip(error.place, kLongestPlace),
          .cause = clip(error.cause, kLongestSentence),
          .remedy = clip(error.remedy, kLongestSentence)};
}

}  // namespace heddle
