#include "net/http/percent_coding.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace heddle {

Result<std::string> percent_decode(std::string_view written) {
  std::string decoded;
  for (std::size_t at = 0; at < written.size(); ++at) {
    if (written[at] != '%') {
      decoded += written[at];
      continue;
    }
    const std::string_view digits = written.substr(at + 1, 2);
    unsigned char byte = 0;
    const char* const stop = std::from_chars(digits.begin(), digits.end(), byte, 16).ptr;
    if (stop - digits.begin() != 2 || byte == 0) {
      return invalid(quote(written) + " has a % that stands for no character",
                     "write a percent sign as %25");
    }
    decoded += static_cast<char>(byte);
    at += 2;
  }
  return decoded;
}

Result<std::string> form_decode(std::string_view written) {
  std::string spaced(written);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decode(spaced);
}

}  // namespace heddle
