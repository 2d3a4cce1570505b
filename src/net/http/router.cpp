#include "net/http/router.h"

#include <cstdint>

#include "base/text.h"

namespace heddle {

std::optional<std::vector<std::string_view>> match_path(std::string_view pattern, PathSteps steps) {
  std::vector<std::string_view> arguments;
  for (const std::string_view wanted : split(pattern, '/')) {
    if (wanted == "...") return arguments;
    if (steps.empty()) return std::nullopt;
    const std::string_view step = steps.front();
    steps = steps.subspan(1);
    if (wanted == "{}" || (wanted.starts_with('{') && parse_number<std::uint64_t>(step))) {
      arguments.push_back(step);
    } else if (wanted != step) {
      return std::nullopt;
    }
  }
  if (!steps.empty()) return std::nullopt;
  return arguments;
}

Error no_route(std::string_view asked, std::string_view page) {
  return {.code = ErrorCode::kNotFound,
          .cause = "there is no route " + quote(asked),
          .remedy = compose("{} lists the routes", page)};
}

}  // namespace heddle
