#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace heddle::sim {

using Cells = std::vector<std::string_view>;
using Column = std::optional<std::size_t>;

// sacct's forms of a date, of a span and of a count, in seconds or units.
std::optional<double> parse_sacct_date(std::string_view cell);
std::optional<double> parse_sacct_span(std::string_view cell);
std::optional<double> parse_sacct_count(std::string_view cell);
bool means_unknown(std::string_view cell);

// What stands between the fields of an export that begins with this line, if it is one.
std::optional<std::string> find_sacct_delimiter(std::string_view first_line);
// The pieces between delimiters, as views into `line`.
Cells cut_at(std::string_view line, std::string_view delimiter);

// The columns of one export. sacct neither quotes nor escapes, so a field such as Constraints or
// JobName may hold the delimiter. Such a line is put together again by what each column can hold.
class SacctColumns {
 public:
  SacctColumns() = default;
  SacctColumns(const Cells& names, std::string_view delimiter);

  [[nodiscard]] std::size_t size() const { return columns_.size(); }
  [[nodiscard]] const std::string& name(std::size_t column) const { return columns_[column].name; }
  // The column of the first of `names` that is there. From then on, its values count as needed.
  Column need(std::initializer_list<std::string_view> names);

  // One cell for each column, from at least as many pieces. It refuses a line that can be read in
  // two ways that differ in a value that is needed.
  [[nodiscard]] Result<Cells> join_pieces(const Cells& pieces) const;

  enum class Form : std::uint8_t { kWord, kText, kFeatures, kJobId, kDate, kSpan, kCount, kOther };

 private:
  struct Entry {
    std::string name;
    Form form = Form::kOther;
    bool is_needed = false;
  };
  class Reading;

  std::vector<Entry> columns_;
};

}  // namespace heddle::sim
