#include "codec/json_cursor.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/text.h"

namespace heddle {
namespace {

bool is_json_space(char letter) {
  return letter == ' ' || letter == '\n' || letter == '\t' || letter == '\r';
}

}  // namespace

char JsonCursor::peek() {
  while (!rest_.empty() && is_json_space(rest_[0])) rest_.remove_prefix(1);
  return rest_.empty() ? '\0' : rest_[0];
}

bool JsonCursor::take(char wanted) {
  if (peek() != wanted) return false;
  rest_.remove_prefix(1);
  return true;
}

bool JsonCursor::take_null() {
  if (peek() != 'n') return false;
  if (word() != "null") refuse("null");
  return true;
}

void JsonCursor::expect(char wanted) {
  if (!take(wanted)) refuse({&wanted, 1});
}

void JsonCursor::expect_end() {
  peek();
  if (!rest_.empty()) refuse("the end");
}

std::string_view JsonCursor::quoted() {
  if (peek() != '"') refuse("a string");
  for (std::size_t end = rest_.find('"', 1); end != std::string_view::npos;
       end = rest_.find('"', end + 1)) {
    const std::size_t backslashes = end - 1 - rest_.find_last_not_of('\\', end - 1);
    if (backslashes % 2 != 0) continue;
    const std::string_view taken = rest_.substr(0, end + 1);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  refuse("a whole string");
}

std::string_view JsonCursor::string() {
  const std::string_view written = quoted();
  const auto is_plain = [](char letter) { return kIsPrintableAscii(letter) && letter != '\\'; };
  if (std::ranges::all_of(written, is_plain)) return written.substr(1, written.size() - 2);
  unescaped_ = nlohmann::json::parse(written).get<std::string>();
  return unescaped_;
}

std::string JsonCursor::bytes() {
  if (!take('{')) return std::string(string());
  if (string() != "hex") refuse("hex");
  expect(':');
  std::string decoded = from_hex(string()).value();
  expect('}');
  return decoded;
}

std::string_view JsonCursor::word() {
  peek();
  const auto* const end = std::ranges::find_if(rest_, [](char letter) {
    return letter == ',' || letter == '}' || letter == ']' || is_json_space(letter);
  });
  const std::string_view taken(rest_.begin(), end);
  if (taken.empty()) refuse("a value");
  rest_.remove_prefix(taken.size());
  return taken;
}

bool JsonCursor::boolean() {
  const std::string_view written = word();
  if (written != "true" && written != "false") refuse("true or false");
  return written == "true";
}

std::int64_t JsonCursor::integer() {
  const std::string_view written = word();
  if (const auto value = parse_number<std::int64_t>(written)) return *value;
  if (const auto value = parse_number<std::uint64_t>(written)) {
    return static_cast<std::int64_t>(*value);
  }
  refuse("a whole number");
}

double JsonCursor::number() {
  if (const auto value = parse_number<double>(word())) return *value;
  refuse("a number");
}

std::string_view JsonCursor::value() {
  const char first = peek();
  if (first == '"') return quoted();
  if (first != '{' && first != '[') return word();
  const std::string_view start = rest_;
  std::int64_t depth = 0;
  do {
    if (rest_.empty()) refuse("a closing bracket");
    const char letter = rest_[0];
    if (letter == '"') {
      quoted();
      continue;
    }
    if (letter == '{' || letter == '[') ++depth;
    if (letter == '}' || letter == ']') --depth;
    rest_.remove_prefix(1);
  } while (depth > 0);
  return start.substr(0, start.size() - rest_.size());
}

void JsonCursor::refuse(std::string_view wanted) const {
  throw std::invalid_argument(compose("expected {} at {}", wanted, quote(rest_.substr(0, 20))));
}

}  // namespace heddle
