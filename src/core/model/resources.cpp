#include "core/model/resources.h"

#include <cmath>

#include "base/text.h"
#include "base/units.h"

namespace heddle {

std::string format_amount(std::string_view resource, double amount) {
  if (resource == kCores) return format_cores(std::llround(amount * 1000));
  if (resource == kMemory) return format_mib(std::llround(amount)) + " of memory";
  return compose("{} {}", std::round(amount * 100) / 100, printable(resource));
}

}  // namespace heddle
