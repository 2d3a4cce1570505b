#include "codec/json_limits.h"

#include "base/text.h"

namespace heddle {
namespace {

// The position of the quote that closes the string, or the end of the text.
std::size_t end_of_json_string(std::string_view written, std::size_t opening) {
  for (std::size_t at = opening; (at = written.find('"', at + 1)) != std::string_view::npos;) {
    const std::size_t backslashes = at - 1 - written.find_last_not_of('\\', at - 1);
    if (backslashes % 2 == 0) return at;
  }
  return written.size();
}

}  // namespace

Result<> check_json_size(std::string_view written, std::size_t most_values) {
  std::size_t depth = 0;
  std::size_t values = 0;
  for (std::size_t at = 0; at < written.size(); ++at) {
    const char letter = written[at];
    if (letter == '"') {
      at = end_of_json_string(written, at);
    } else if (letter == '[' || letter == '{') {
      ++depth;
      ++values;
    } else if (letter == ',') {
      ++values;
    } else if ((letter == ']' || letter == '}') && depth > 0) {
      --depth;
    }
    if (depth > kDeepestJson) {
      return invalid(compose("the JSON is nested deeper than the limit of {} levels", kDeepestJson),
                     "close each list and object, and make them flatter");
    }
    if (values > most_values) {
      return fail({.code = ErrorCode::kTooLarge,
                   .cause = compose("the JSON has more than the limit of {} values", most_values),
                   .remedy = "keep data in files of its own, and use count for similar tasks"});
    }
  }
  return {};
}

}  // namespace heddle
