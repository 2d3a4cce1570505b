#include <algorithm>
#include <cmath>
#include <vector>

#include "base/text.h"
#include "sim/traces/sacct_columns.h"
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

// sacct has about 120 columns.
constexpr std::size_t kMostSacctFields = 512;

struct CellForm {
  std::optional<double> (*parse)(std::string_view);
  std::string_view example;
};
constexpr CellForm kDate{parse_sacct_date, "2024-01-31T23:59:00"};
constexpr CellForm kSpan{parse_sacct_span, "1-12:00:00 or 00:30:00"};
constexpr CellForm kCount{parse_sacct_count, "16"};

Duration whole_seconds(double seconds) { return std::chrono::seconds(std::llround(seconds)); }

class Sacct final : public TraceFormat {
 public:
  explicit Sacct(std::string delimiter) : delimiter_(std::move(delimiter)) {}

  [[nodiscard]] std::string_view name() const override { return "sacct"; }
  [[nodiscard]] std::optional<std::int64_t> cores() const override { return std::nullopt; }
  [[nodiscard]] bool has_dates() const override { return true; }

  Result<std::optional<TraceRow>> read(std::string_view line) override {
    const Cells pieces = cut_at(line, delimiter_);
    if (std::ranges::all_of(pieces, &std::string_view::empty)) return std::nullopt;
    if (pieces.size() > kMostSacctFields) {
      return invalid(compose("has more than the limit of {} fields", kMostSacctFields),
                     "mend or remove the line");
    }
    // Exports that were joined end to end have a header each.
    if (is_header(pieces)) {
      TRY(read_header(pieces));
      has_header_ = true;
      return std::nullopt;
    }
    if (columns_.size() == 0) TRY(read_header(cut_at(kUsualColumns, "|")));
    if (pieces.size() < columns_.size()) {
      return invalid(
          compose("has {}, but {} {}", counted(std::ssize(pieces), "field"),
                  has_header_ ? "the header has" : "an export without a header must have",
                  columns_.size()),
          has_header_ ? "mend or remove the line" : std::string(kHowToExport));
    }
    cells_ = TRY(columns_.join_pieces(pieces));
    return TRY(read_row());
  }

 private:
  [[nodiscard]] bool is_header(const Cells& pieces) const {
    const auto has_digit = [](std::string_view cell) {
      return cell.find_first_of("0123456789") != std::string_view::npos;
    };
    return std::ranges::none_of(pieces, has_digit) &&
           SacctColumns(pieces, delimiter_)
               .need({"JobID", "JobIDRaw", "Submit", "Start", "Elapsed"});
  }

  Result<> read_header(const Cells& header) {
    columns_ = SacctColumns(header, delimiter_);
    id_ = columns_.need({"JobID", "JobIDRaw"});
    user_ = columns_.need({"User", "UID"});
    account_ = columns_.need({"Account"});
    partition_ = columns_.need({"Partition"});
    submit_ = columns_.need({"Submit"});
    start_ = columns_.need({"Start"});
    end_ = columns_.need({"End"});
    elapsed_ = columns_.need({"Elapsed"});
    elapsed_s_ = columns_.need({"ElapsedRaw"});
    limit_ = columns_.need({"Timelimit"});
    limit_minutes_ = columns_.need({"TimelimitRaw"});
    cores_ = columns_.need({"NCPUS", "AllocCPUS", "ReqCPUS"});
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
    return invalid(
        compose("has {} as its {}", quote(text(column)), printable(columns_.name(*column))),
        compose("write it as sacct does by default, such as {}", form.example));
  }

  std::string delimiter_;
  SacctColumns columns_;
  bool has_header_ = false;
  Cells cells_;
  Column id_;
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

std::unique_ptr<TraceFormat> sacct_format(std::string delimiter) {
  return std::make_unique<Sacct>(std::move(delimiter));
}

}  // namespace heddle::sim
