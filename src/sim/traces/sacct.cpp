#include <algorithm>
#include <cmath>
#include <ctime>
#include <vector>

#include "base/text.h"
#include "sim/traces/trace_format.h"

namespace heddle::sim {
namespace {

// What Open XDMoD asks sacct for, which is the usual form of an export without a header.
constexpr std::string_view kUsualColumns =
    "JobID|JobIDRaw|Cluster|Partition|QOS|Account|Group|GID|User|UID|Submit|Eligible|Start|End|"
    "Elapsed|ExitCode|State|NNodes|NCPUS|ReqCPUS|ReqMem|ReqTRES|AllocTRES|Timelimit|NodeList|"
    "JobName";
constexpr std::string_view kHowToExport =
    "export with sacct --allusers --allocations --parsable2 "
    "--format=JobID,User,Account,Partition,Submit,Start,End,Elapsed,Timelimit,NCPUS";

using Cells = std::vector<std::string_view>;
using Column = std::optional<std::size_t>;

Cells cells_of(std::string_view line) {
  Cells cells;
  for (std::size_t begin = 0; begin <= line.size();) {
    const std::size_t end = std::min(line.find('|', begin), line.size());
    cells.push_back(trim(line.substr(begin, end - begin)));
    begin = end + 1;
  }
  return cells;
}

// The column of the first of `names` that is there.
Column find_column(const Cells& header, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (std::size_t column = 0; column < header.size(); ++column) {
      if (to_lower(header[column]) == to_lower(name)) return column;
    }
  }
  return std::nullopt;
}

bool means_unknown(std::string_view cell) {
  return cell.empty() ||
         find_column({cell}, {"Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID"});
}

// Dates carry no zone. Only their differences matter, so they are read as UTC.
std::optional<double> parse_date(std::string_view cell) {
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
std::optional<double> parse_span(std::string_view cell) {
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
std::optional<double> parse_count(std::string_view cell) {
  if (!cell.ends_with('K')) return parse_number<std::uint32_t>(cell);
  const auto number = parse_number<double>(cell.substr(0, cell.size() - 1));
  return number ? std::optional(*number * 1024) : std::nullopt;
}

struct CellForm {
  std::optional<double> (*parse)(std::string_view);
  std::string_view example;
};
constexpr CellForm kDate{parse_date, "2024-01-31T23:59:00"};
constexpr CellForm kSpan{parse_span, "1-12:00:00 or 00:30:00"};
constexpr CellForm kCount{parse_count, "16"};

Duration whole_seconds(double seconds) { return std::chrono::seconds(std::llround(seconds)); }

class Sacct final : public TraceFormat {
 public:
  [[nodiscard]] std::string_view name() const override { return "sacct"; }
  [[nodiscard]] std::optional<std::int64_t> cores() const override { return std::nullopt; }
  [[nodiscard]] bool has_dates() const override { return true; }

  Result<std::optional<TraceRow>> read(std::string_view line) override {
    if (line.find_first_not_of("| \t") == std::string_view::npos) return std::nullopt;
    cells_ = cells_of(line);
    // Exports that were joined end to end have a header each.
    if (is_header()) {
      TRY(read_header(cells_));
      has_header_ = true;
      return std::nullopt;
    }
    if (names_.empty()) TRY(read_header(cells_of(kUsualColumns)));
    // sacct does not escape a '|' in a job's name.
    if (job_name_ && cells_.size() > names_.size()) {
      const auto surplus = cells_.begin() + static_cast<std::ptrdiff_t>(*job_name_) + 1;
      cells_.erase(surplus, surplus + (std::ssize(cells_) - std::ssize(names_)));
    }
    if (cells_.size() != names_.size()) {
      return invalid(
          compose("has {}, but {} {}", counted(std::ssize(cells_), "field"),
                  has_header_ ? "the header has" : "an export without a header must have",
                  names_.size()),
          has_header_ ? "mend or remove the line" : std::string(kHowToExport));
    }
    return TRY(read_row());
  }

 private:
  [[nodiscard]] bool is_header() const {
    const auto has_digit = [](std::string_view cell) {
      return cell.find_first_of("0123456789") != std::string_view::npos;
    };
    return std::ranges::none_of(cells_, has_digit) &&
           find_column(cells_, {"JobID", "JobIDRaw", "Submit", "Start", "Elapsed"});
  }

  Result<> read_header(const Cells& header) {
    names_.assign(header.begin(), header.end());
    id_ = find_column(header, {"JobID", "JobIDRaw"});
    job_name_ = find_column(header, {"JobName"});
    user_ = find_column(header, {"User", "UID"});
    account_ = find_column(header, {"Account"});
    partition_ = find_column(header, {"Partition"});
    submit_ = find_column(header, {"Submit"});
    start_ = find_column(header, {"Start"});
    end_ = find_column(header, {"End"});
    elapsed_ = find_column(header, {"Elapsed"});
    elapsed_s_ = find_column(header, {"ElapsedRaw"});
    limit_ = find_column(header, {"Timelimit"});
    limit_minutes_ = find_column(header, {"TimelimitRaw"});
    cores_ = find_column(header, {"NCPUS", "AllocCPUS", "ReqCPUS"});
    std::vector<std::string_view> missing;
    if (!id_) missing.emplace_back("JobID");
    if (!submit_) missing.emplace_back("Submit");
    if (!elapsed_ && !elapsed_s_ && !(start_ && end_)) missing.emplace_back("Elapsed");
    if (!cores_) missing.emplace_back("NCPUS");
    if (missing.empty()) return {};
    return invalid("is a header without " + join(missing, " and "), std::string(kHowToExport));
  }

  [[nodiscard]] Result<TraceRow> read_row() const {
    TraceRow row{.id = text(id_),
                 .user = text(user_),
                 .queue = text(account_),
                 .other_queue = text(partition_)};
    row.is_step = row.id.find('.') != std::string_view::npos;
    if (row.is_step) return row;
    const auto submit = TRY(number(submit_, kDate));
    const auto start = TRY(number(start_, kDate));
    const auto end = TRY(number(end_, kDate));
    if (submit) row.submitted = Time(whole_seconds(*submit));
    if (start) row.started = Time(whole_seconds(*start));
    row.is_unfinished = end_ && !end;

    // Elapsed comes first, since a change of the clocks does not falsify it.
    std::optional<double> run =
        TRY(elapsed_ ? number(elapsed_, kSpan) : number(elapsed_s_, kCount));
    if (!run && start && end) run = *end - *start;
    row.run = whole_seconds(run.value_or(0));
    row.limit = limit_ ? whole_seconds(TRY(number(limit_, kSpan)).value_or(0))
                       : 60 * whole_seconds(TRY(number(limit_minutes_, kCount)).value_or(0));
    row.cores = std::llround(TRY(number(cores_, kCount)).value_or(0));
    return row;
  }

  [[nodiscard]] std::string_view text(Column column) const { return column ? cells_[*column] : ""; }

  [[nodiscard]] Result<std::optional<double>> number(Column column, const CellForm& form) const {
    if (means_unknown(text(column))) return std::nullopt;
    const std::optional<double> value = form.parse(text(column));
    if (value >= 0 && value <= kLongestTraceS) return value;
    return invalid(compose("has {} as its {}", quote(text(column)), printable(names_[*column])),
                   compose("write it as sacct does by default, such as {}", form.example));
  }

  std::vector<std::string> names_;
  bool has_header_ = false;
  Cells cells_;
  Column id_;
  Column job_name_;
  Column user_;
  Column account_;
  Column partition_;
  Column submit_;
  Column start_;
  Column end_;
  Column elapsed_;
  Column elapsed_s_;
  Column limit_;
  Column limit_minutes_;
  Column cores_;
};

}  // namespace

std::unique_ptr<TraceFormat> sacct_format() { return std::make_unique<Sacct>(); }

}  // namespace heddle::sim
