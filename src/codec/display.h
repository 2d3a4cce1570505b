#pragma once

// Values as a person reads them on a terminal.

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "codec/json.h"

namespace heddle {

// Columns aligned by their width on a terminal. Cells are made printable.
class Table {
 public:
  // A heading that ends in '>' aligns its column to the right. With no headings there is no head.
  explicit Table(std::initializer_list<std::string_view> headings = {});
  // For headings that are known only when it runs.
  explicit Table(const std::vector<std::string>& headings);
  void add(const std::vector<std::string>& row);
  [[nodiscard]] std::string render() const;
  // The head comes first.
  [[nodiscard]] const std::vector<std::vector<std::string>>& rows() const { return rows_; }

 private:
  std::vector<bool> to_right_;
  std::vector<std::vector<std::string>> rows_;
};

// A JSON value for a person: text without quotes, and "-" for null.
std::string cell(const Json& value);
// Rounded to what a reader takes in: "250ms", "3.2s", "5m12s", "2d4h".
std::string brief_duration(double seconds);
// As format_duration() gives it, to the millisecond.
std::string exact_duration(double seconds);
std::string local_time(double unix_seconds);
// Quoted as a shell would need it.
std::string command_text(const Json& command);

}  // namespace heddle
