#include "base/error.h"

#include <cstdio>
#include <cstdlib>

#include "base/text.h"

namespace heddle {

std::string describe(const Error& error) {
  std::string line = error.place.empty() ? error.cause : error.place + ": " + error.cause;
  if (!error.remedy.empty()) line += "; " + error.remedy;
  return line;
}

void abort_for(std::string_view invariant, std::source_location where) {
  const std::string line = compose("heddle: broken invariant at {}:{}: {}\n", where.file_name(),
                                   where.line(), invariant);
  std::fputs(line.c_str(), stderr);
  std::abort();
}

}  // namespace heddle
