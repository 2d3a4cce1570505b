#include "sim/traces/trace.h"

#include <algorithm>

#include "base/text.h"
#include "sim/traces/line_reader.h"
#include "sim/traces/sacct_columns.h"
#include "sim/traces/trace_format.h"

namespace heddle::sim {
namespace {

constexpr std::size_t kMostTraceJobs = 10'000'000;

std::optional<Dropped> rule_against(const TraceRow& row) {
  if (row.is_step) return Dropped::kJobStep;
  if (row.is_unfinished) return Dropped::kUnfinished;
  if (row.run <= Duration::zero()) return Dropped::kNoRunTime;
  if (!row.submitted) return Dropped::kNoSubmitTime;
  if (row.cores < 1) return Dropped::kNoCores;
  return std::nullopt;
}

Result<std::unique_ptr<TraceFormat>> format_starting_with(std::string_view line) {
  if (line.starts_with(';')) return swf_format();
  if (auto delimiter = find_sacct_delimiter(line)) return sacct_format(*std::move(delimiter));
  if (parse_number<double>(line.substr(0, line.find_first_of(" \t"))) &&
      line.find(':') == std::string_view::npos) {
    return swf_format();
  }
  return invalid(
      "is neither SWF, which has blanks between numbers, nor from sacct --parsable2, "
      "which has '|' or its --delimiter between unquoted fields",
      "give the log as it was published or exported");
}

class TraceReader {
 public:
  Result<> take(std::string_view line) {
    if (line.find('\r') != std::string_view::npos) {
      return invalid("has a carriage return in it", "save the file with Unix or Windows line ends");
    }
    if (!format_) format_ = TRY(format_starting_with(trim(line)));
    const std::optional<TraceRow> row = TRY(format_->read(line));
    if (!row) return {};
    if (const std::optional<Dropped> rule = rule_against(*row)) {
      ++trace_.dropped[*rule];
      return {};
    }
    for (const std::string_view name : {row->id, row->user, row->queue, row->other_queue}) {
      if (name.size() <= kLongestTraceName) continue;
      return invalid(compose("has the name {}, which is longer than the limit of {} bytes",
                             quote(name), kLongestTraceName),
                     "mend or remove the line");
    }
    if (trace_.jobs.size() == kMostTraceJobs) {
      return invalid(compose("is past the limit of {} jobs", kMostTraceJobs),
                     "replay a shorter period");
    }
    keep(*row);
    return {};
  }

  Result<Trace> finish(std::optional<std::int64_t> cores) {
    if (trace_.jobs.empty()) return no_jobs();
    trace_.format = format_->name();
    if (!cores) cores = format_->cores();
    trace_.cores_are_peak = !cores;
    trace_.cores = cores ? *cores : recorded_peak();
    if (trace_.cores == 0 || trace_.cores > kMostTraceCores) {
      return invalid("the trace does not say how large the machine was",
                     trace_.format == "swf" ? "add --cores N, or a line such as '; MaxProcs: 128'"
                                            : "add --cores N, or export the column Start too");
    }
    const std::size_t too_wide =
        std::erase_if(trace_.jobs, [&](const TraceJob& job) { return job.cores > trace_.cores; });
    if (too_wide > 0) {
      trace_.dropped[Dropped::kWiderThanMachine] = static_cast<std::int64_t>(too_wide);
    }
    if (trace_.jobs.empty()) return no_jobs();
    std::ranges::sort(trace_.jobs, {},
                      [](const TraceJob& job) { return std::pair(job.submitted, job.row); });
    if (format_->has_dates()) {
      const Duration first = trace_.jobs[0].submitted.time_since_epoch();
      for (TraceJob& job : trace_.jobs) job.submitted -= first;
    }
    return std::move(trace_);
  }

 private:
  void keep(const TraceRow& row) {
    const bool has_limit = row.limit > Duration::zero();
    const Duration limit = has_limit ? row.limit : row.run;
    trace_.jobs.push_back({.id = printable(row.id),
                           .submitted = *row.submitted,
                           .run = std::min(row.run, limit),
                           .limit = limit,
                           .cores = row.cores,
                           .row = static_cast<std::uint32_t>(trace_.jobs.size()),
                           .user = position_of(row.user),
                           .queue = position_of(row.queue),
                           .other_queue = position_of(row.other_queue),
                           .was_cut = row.run > limit,
                           .had_no_limit = !has_limit});
    if (!row.started) return;
    recorded_changes_.emplace_back(*row.started, row.cores);
    recorded_changes_.emplace_back(*row.started + row.run, -row.cores);
  }

  std::uint32_t position_of(std::string_view name) {
    if (const auto found = positions_.find(name); found != positions_.end()) return found->second;
    trace_.names.push_back(printable(name));
    return positions_.emplace(name, positions_.size()).first->second;
  }

  std::int64_t recorded_peak() {
    std::ranges::sort(recorded_changes_);  // At one instant, ends come before starts.
    std::int64_t used = 0;
    std::int64_t peak = 0;
    for (const auto& [time, change] : recorded_changes_) {
      used += change;
      peak = std::max(peak, used);
    }
    return peak;
  }

  [[nodiscard]] tl::unexpected<Error> no_jobs() const {
    std::vector<std::string> counts;
    counts.reserve(trace_.dropped.size());
    for (const auto& [rule, count] : trace_.dropped) {
      counts.push_back(compose("{} as {}", count, name_of(rule)));
    }
    if (counts.empty()) {
      return invalid("the trace holds no jobs", "give a log in SWF, or from sacct --parsable2");
    }
    return invalid("every row was dropped: " + join(counts, ", "),
                   "give a log of jobs that ran, on a machine that they fit");
  }

  std::unique_ptr<TraceFormat> format_;
  Trace trace_;
  std::map<std::string, std::uint32_t, std::less<>> positions_;
  std::vector<std::pair<Time, std::int64_t>> recorded_changes_;  // Of the cores in use.
};

}  // namespace

Result<Trace> read_trace(const std::string& path, std::optional<std::int64_t> cores) {
  TraceReader reader;
  TRY(read_lines(path, [&](std::string_view line) { return reader.take(line); }));
  Result<Trace> trace = reader.finish(cores);
  if (!trace) trace.error().place = printable(path);
  return trace;
}

}  // namespace heddle::sim
