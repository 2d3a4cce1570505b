#include "net/http/query.h"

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

SplitTarget split_target(std::string_view target) {
  const auto cut_at = [](std::string_view whole, char mark) {
    const std::size_t at = std::min(whole.find(mark), whole.size());
    return std::pair(whole.substr(0, at), whole.substr(std::min(at + 1, whole.size())));
  };
  const auto [path, query] = cut_at(target, '?');
  SplitTarget pieces{.path = path};
  for (const std::string_view pair : split(query, '&')) {
    pieces.parameters.push_back(cut_at(pair, '='));
  }
  return pieces;
}

std::string Query::text(const char* key) {
  known_.emplace_back(key);
  const auto found = parameters_.find(key);
  return found == parameters_.end() ? "" : found->second;
}

std::string Query::decoded(const char* key) {
  Result<std::string> value = form_decode(text(key));
  if (value) return *std::move(value);
  value.error().place = key;
  if (result_) result_ = fail(value.error());
  return "";
}

bool Query::flag(const char* key) {
  const std::string value = text(key);
  if (result_ && parameters_.contains(key) && value != "true" && value != "false") {
    result_ = fail(
        {.place = key, .cause = quote(value) + " is not a flag", .remedy = "write true or false"});
  }
  return value == "true";
}

std::optional<std::int64_t> Query::number(const char* key, std::int64_t least, std::int64_t most) {
  const std::string value = text(key);
  const auto number = parse_number<std::int64_t>(value);
  if (number && *number >= least && *number <= most) return number;
  if (result_ && parameters_.contains(key)) {
    result_ = fail({.place = key,
                    .cause = quote(value) + " is out of range",
                    .remedy = compose("write a whole number from {} to {}", least, most)});
  }
  return std::nullopt;
}

Result<> Query::finish() const {
  for (const auto& [key, value] : parameters_) {
    if (std::ranges::find(known_, key) != known_.end()) continue;
    return invalid("unknown parameter " + quote(key),
                   known_.empty() ? "this route takes none" : "it takes " + join(known_, ", "));
  }
  return result_;
}

}  // namespace heddle
