#include "sim/traces/sacct_columns.h"

#include <algorithm>
#include <ctime>
#include <map>
#include <set>

#include "base/text.h"

namespace heddle::sim {
namespace {

using Form = SacctColumns::Form;

constexpr std::size_t kLongestDelimiter = 16;
constexpr std::size_t kLongestSacctHeader = 16'384;
// With --delimiter=: or -, a date falls into this many pieces.
constexpr std::size_t kMostPiecesOfATime = 3;

Form form_of(std::string_view name, std::string_view delimiter) {
  static const std::map<Form, std::string_view> kNames{
      {Form::kWord, " user group account cluster qos state exitcode derivedexitcode reqmem "},
      {Form::kText,
       " jobname comment admincomment systemcomment submitline workdir extra wckey container"
       " licenses stdin stdout stderr "},
      {Form::kFeatures, " constraints "},
      {Form::kJobId, " jobid jobidraw "},
      {Form::kDate, " submit eligible start end "},
      {Form::kSpan, " elapsed timelimit cputime suspended "},
      {Form::kCount,
       " ncpus alloccpus reqcpus nnodes allocnodes reqnodes ntasks elapsedraw timelimitraw uid"
       " gid priority "}};
  const std::string lower = to_lower(name);
  if (lower.empty()) return Form::kWord;  // --parsable ends each line with a delimiter.
  for (const auto& [form, names] : kNames) {
    if (names.find(compose(" {} ", lower)) != std::string_view::npos) return form;
  }
  const bool is_list = lower.find("tres") != std::string::npos || lower == "nodelist" ||
                       lower == "partition" || lower == "flags";
  if (!is_list) return Form::kOther;
  return delimiter == "," ? Form::kText : Form::kWord;
}

// Such as "intel|amd", "[a*2&b*1]" or "(a|b)&c". An operator has an operand on both sides.
bool is_feature_list(std::string_view cell) {
  constexpr std::string_view kOperators = "|&,";
  return cell.empty() || (kOperators.find(cell.front()) == std::string_view::npos &&
                          kOperators.find(cell.back()) == std::string_view::npos &&
                          cell.find(' ') == std::string_view::npos);
}

bool can_hold(Form form, std::string_view cell) {
  switch (form) {
    case Form::kFeatures: return is_feature_list(cell);
    case Form::kJobId: return parse_number<int>(cell.substr(0, 1)).has_value();
    case Form::kDate: return parse_sacct_date(cell) || means_unknown(cell);
    case Form::kSpan: return parse_sacct_span(cell) || means_unknown(cell);
    case Form::kCount: return parse_sacct_count(cell) || means_unknown(cell);
    default: return true;
  }
}

std::int64_t count_known_columns(std::string_view header, std::string_view delimiter) {
  return std::ranges::count_if(cut_at(header, delimiter), [&](std::string_view name) {
    return !name.empty() && form_of(name, delimiter) != Form::kOther;
  });
}

// It is what stands before or after JobID, and cuts the header into the most names that are known.
std::optional<std::string> delimiter_of_header(std::string_view header) {
  const std::size_t id = to_lower(header).find("jobid");
  if (id == std::string::npos || header.size() > kLongestSacctHeader) return std::nullopt;
  std::string_view after = header.substr(id + std::string_view("jobid").size());
  if (to_lower(after.substr(0, 3)) == "raw") after.remove_prefix(3);
  std::optional<std::string> best;
  std::int64_t most = 2;
  for (std::size_t length = 1; length <= kLongestDelimiter; ++length) {
    const std::size_t before = std::min(id, length);
    for (const std::string_view tried :
         {after.substr(0, length), header.substr(id - before, before)}) {
      // Blanks are the padding of sacct's table for people, whose fields are cut short.
      if (tried.size() != length || tried.front() == ' ' || tried.back() == ' ') continue;
      if (const std::int64_t known = count_known_columns(header, tried); known >= most) {
        most = known;
        best = tried;
      }
    }
  }
  return best;
}

// An export without a header begins with JobID and JobIDRaw, and has dates.
std::optional<std::string> delimiter_of_row(std::string_view row) {
  const std::size_t begin = row.find_first_not_of("0123456789_+.");
  if (begin == 0 || begin == std::string_view::npos || row.find(':') == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view found = row.substr(begin, row.find_first_of("0123456789", begin) - begin);
  if (found.size() > kLongestDelimiter || found.front() == ' ') return std::nullopt;
  return std::string(found);
}

}  // namespace

// Dates carry no zone. Only their differences matter, so they are read as UTC.
std::optional<double> parse_sacct_date(std::string_view cell) {
  if (const auto seconds = parse_number<std::uint32_t>(cell)) return *seconds;
  const std::string text(cell);
  for (const char* const form : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S"}) {
    std::tm parts{};
    const char* const rest = ::strptime(text.c_str(), form, &parts);
    if (rest == nullptr || *rest != '\0') continue;
    const int day = parts.tm_mday;
    const std::time_t seconds = ::timegm(&parts);
    if (parts.tm_mday == day) return static_cast<double>(seconds);
  }
  return std::nullopt;
}

// [days-]HH:MM:SS, or MM:SS.
std::optional<double> parse_sacct_span(std::string_view cell) {
  const std::size_t dash = cell.find('-');
  const bool has_days = dash != std::string_view::npos;
  const auto days = has_days ? parse_number<std::uint32_t>(cell.substr(0, dash)) : 0U;
  const Cells parts = split(has_days ? cell.substr(dash + 1) : cell, ':');
  if (!days || (parts.size() != 3 && (has_days || parts.size() != 2))) return std::nullopt;
  double seconds = 0;
  for (const std::string_view part : parts) {
    const auto number = parse_number<std::uint32_t>(part);
    if (!number) return std::nullopt;
    seconds = (seconds * 60) + *number;
  }
  return (*days * 86'400.0) + seconds;
}

// Without --noconvert, sacct may write 2048 as 2K.
std::optional<double> parse_sacct_count(std::string_view cell) {
  if (!cell.ends_with('K')) return parse_number<std::uint32_t>(cell);
  const auto number = parse_number<double>(cell.substr(0, cell.size() - 1));
  return number ? std::optional(*number * 1024) : std::nullopt;
}

bool means_unknown(std::string_view cell) {
  const std::string lower = to_lower(cell);
  return lower.empty() || lower == "unknown" || lower == "none" || lower == "unlimited" ||
         lower == "partition_limit" || lower == "invalid";
}

std::optional<std::string> find_sacct_delimiter(std::string_view first_line) {
  if (first_line.starts_with('"')) return std::nullopt;
  if (auto found = delimiter_of_header(first_line)) return found;
  if (auto found = delimiter_of_row(first_line)) return found;
  if (first_line.find('|') != std::string_view::npos) return "|";
  return std::nullopt;
}

Cells cut_at(std::string_view line, std::string_view delimiter) {
  Cells cells;
  for (std::size_t begin = 0; begin <= line.size();) {
    const std::size_t end = std::min(line.find(delimiter, begin), line.size());
    cells.push_back(trim(line.substr(begin, end - begin)));
    begin = end + delimiter.size();
  }
  return cells;
}

// One search for a way to share a line's pieces out among the columns.
class SacctColumns::Reading {
 public:
  struct Way {
    bool gives_most_first = false;  // The earlier columns get as many pieces as they can hold.
    bool others_hold_text = false;  // So may the columns that are not known here.
  };

  Reading(const std::vector<Entry>& columns, const Cells& pieces, Way way)
      : columns_(columns), pieces_(pieces), way_(way), cells_(columns.size()) {}

  std::optional<Cells> find() { return fill(0, 0) ? std::optional(cells_) : std::nullopt; }

 private:
  [[nodiscard]] std::size_t most_pieces(Form form) const {
    if (form == Form::kDate || form == Form::kSpan) return kMostPiecesOfATime;
    const bool is_text = form == Form::kText || form == Form::kFeatures ||
                         (way_.others_hold_text && (form == Form::kOther || form == Form::kWord));
    return is_text ? pieces_.size() : 1;
  }

  bool fill(std::size_t column, std::size_t piece) {
    if (column == columns_.size()) return piece == pieces_.size();
    if (!tried_.emplace(column, piece).second) return false;
    const Form form = columns_[column].form;
    const std::size_t spare = (pieces_.size() - piece) - (columns_.size() - column);
    const std::size_t most = std::min(most_pieces(form), spare + 1);
    for (std::size_t step = 0; step < most; ++step) {
      const std::size_t last = piece + (way_.gives_most_first ? most - 1 - step : step);
      cells_[column] = {pieces_[piece].begin(), pieces_[last].end()};
      if (can_hold(form, cells_[column]) && fill(column + 1, last + 1)) return true;
    }
    return false;
  }

  const std::vector<Entry>& columns_;
  const Cells& pieces_;
  Way way_;
  Cells cells_;
  std::set<std::pair<std::size_t, std::size_t>> tried_;
};

SacctColumns::SacctColumns(const Cells& names, std::string_view delimiter) {
  for (const std::string_view name : names) {
    columns_.push_back({.name = std::string(name), .form = form_of(name, delimiter)});
  }
}

Column SacctColumns::need(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (to_lower(columns_[column].name) != to_lower(name)) continue;
      columns_[column].is_needed = true;
      return column;
    }
  }
  return std::nullopt;
}

// All readings lie between the two extremes, so they agree where those do.
Result<Cells> SacctColumns::join_pieces(const Cells& pieces) const {
  if (pieces.size() == columns_.size()) return pieces;
  constexpr const char* kRemedy =
      "export again with a --delimiter that no field holds, such as '^|^', or without JobName, "
      "Constraints and other free text";
  for (const bool others_hold_text : {false, true}) {
    std::optional<Cells> one = Reading(columns_, pieces, {false, others_hold_text}).find();
    if (!one) continue;
    const Cells other = Reading(columns_, pieces, {true, others_hold_text}).find().value_or(*one);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (!columns_[column].is_needed || (*one)[column] == other[column]) continue;
      return invalid(compose("has the delimiter inside a field, so its {} may be {} or {}",
                             printable(name(column)), quote((*one)[column]), quote(other[column])),
                     kRemedy);
    }
    return *std::move(one);
  }
  return invalid(compose("has {} for {} columns, and no field of text can have held the delimiter",
                         counted(std::ssize(pieces), "field"), columns_.size()),
                 "mend or remove the line");
}

}  // namespace heddle::sim
