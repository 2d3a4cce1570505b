#include "base/error.h"

#include <cstdio>
#include <cstdlib>

#include "base/clip.h"
#include "base/text.h"

namespace heddle {

std::string describe(const Error& error) {
  const Error shown = clipped(error);
  std::string line = shown.place.empty() ? shown.cause : shown.place + ": " + shown.cause;
  if (!shown.remedy.empty()) line += "; " + shown.remedy;
  return line;
}

void abort_for(std::string_view invariant, std::source_location where) {
  const std::string line = compose("heddle: broken invariant at {}:{}: {}\n", where.file_name(),
                                   where.line(), invariant);
  std::fputs(line.c_str(), stderr);
  std::abort();
}

}  // namespace heddle
