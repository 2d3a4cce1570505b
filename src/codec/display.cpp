#include "codec/display.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <nlohmann/json.hpp>

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "base/units.h"
#include "codec/fields.h"

namespace heddle {
namespace {

// fmt pads by display width, so the padding that it adds reveals that width.
std::size_t display_width(const std::string& text) {
  if (std::ranges::all_of(text, kIsPrintableAscii)) return text.size();
  const std::size_t ample = 2 * text.size();
  return ample + text.size() - compose("{:{}}", text, ample).size();
}

}  // namespace

Table::Table(std::initializer_list<std::string_view> headings)
    : Table(std::vector<std::string>(headings.begin(), headings.end())) {}

Table::Table(const std::vector<std::string>& headings) {
  std::vector<std::string> head;
  for (const std::string_view heading : headings) {
    to_right_.push_back(heading.ends_with('>'));
    head.emplace_back(heading.substr(0, heading.find('>')));
  }
  if (!head.empty()) add(head);
}

void Table::add(const std::vector<std::string>& row) {
  std::ranges::transform(row, rows_.emplace_back(row.size()).begin(), printable);
  to_right_.resize(std::max(to_right_.size(), row.size()));
}

std::string Table::render() const {
  std::vector<std::size_t> widths(to_right_.size());
  for (const auto& row : rows_) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], display_width(row[column]));
    }
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::size_t padding = widths[column] - display_width(row[column]);
      const std::size_t before = to_right_[column] ? padding : 0;
      line.append(before, ' ').append(row[column]).append(padding - before + 2, ' ');
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string cell(const Json& value) {
  if (value.is_null()) return "-";
  if (value.is_number_unsigned()) return std::to_string(value.get<std::uint64_t>());
  const std::optional<std::string> bytes = bytes_from_json(value);
  return bytes ? *bytes : write_json(value);
}

std::string brief_duration(double seconds) {
  if (seconds < 1) return compose("{:.0f}ms", std::max(seconds, 0.0) * 1000);
  if (seconds < 60) return compose("{:.1f}s", seconds);
  const Duration exact(std::llround(seconds * 1000));
  if (exact < std::chrono::hours(1)) return format_duration(floor<std::chrono::seconds>(exact));
  if (exact < std::chrono::days(1)) return format_duration(floor<std::chrono::minutes>(exact));
  return format_duration(floor<std::chrono::hours>(exact));
}

std::string exact_duration(double seconds) {
  return format_duration(Duration(std::llround(seconds * 1000)));
}

std::string local_time(double unix_seconds) {
  const auto whole = static_cast<std::time_t>(unix_seconds);
  std::tm parts{};
  ::localtime_r(&whole, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts)};
}

std::string command_text(const Json& command) {
  std::vector<std::string> words;
  for (const Json& argument : command) {
    const std::string word = cell(argument);
    const bool is_plain = is_word(word, "-_./=:,+@%");
    words.push_back(is_plain ? word : "'" + boost::replace_all_copy(word, "'", "'\\''") + "'");
  }
  return join(words, " ");
}

}  // namespace heddle
