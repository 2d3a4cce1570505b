#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/time.h"

namespace heddle::sim {

constexpr std::int64_t kMostTraceCores = 100'000'000;
// Of a job, a user or a queue.
constexpr std::size_t kLongestTraceName = 256;
// Enough for seconds since 1970, and far from what a Time can hold.
constexpr double kLongestTraceS = 1e10;

// A line of a log, before any rule is applied. The views last until the next line is read.
struct TraceRow {
  std::string_view id;
  std::string_view user;
  std::string_view queue;        // What a leaf must be called to get the job.
  std::string_view other_queue;  // Or else.
  std::optional<Time> submitted;
  std::optional<Time> started;
  Duration run{};
  Duration limit{};  // Not positive if it is unknown.
  std::int64_t cores = 0;
  bool is_step = false;  // A part of a job that has a row of its own.
  bool is_unfinished = false;
};

class TraceFormat {
 public:
  virtual ~TraceFormat() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  // Nothing for a comment or a header. An error's cause follows the words "line 7".
  virtual Result<std::optional<TraceRow>> read(std::string_view line) = 0;
  // The machine's size, if the lines so far have given it.
  [[nodiscard]] virtual std::optional<std::int64_t> cores() const = 0;
  // Whether times are dates, and not counted from the start of the log.
  [[nodiscard]] virtual bool has_dates() const = 0;
};

// The Standard Workload Format of the Parallel Workloads Archive.
std::unique_ptr<TraceFormat> swf_format();
// What Slurm's `sacct --parsable2` prints.
std::unique_ptr<TraceFormat> sacct_format(std::string delimiter);

}  // namespace heddle::sim
