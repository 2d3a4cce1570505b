#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "base/error.h"
#include "cli/aggregated_logs.h"
#include "cli/attached/latest_output.h"
#include "cli/progress_line.h"
#include "client/client.h"
#include "codec/json.h"

namespace heddle {

// Copies a job's logs to this process's standard output and standard error.
class LogPrinter {
 public:
  // `query` is the request's path and parameters, short of the cursor.
  LogPrinter(std::string query, std::int64_t tasks, bool prefix);

  // For a query with attached=true. `on_end` gets each of the pages' `ended`.
  void attach(LatestOutput& latest, std::function<void(const Json&)> on_end);

  // Keeps the line out of the output, and ends it with the output.
  void make_way_for(ProgressLine& progress) { progress_ = &progress; }

  // Says on standard error where the output of each attempt but a task's first starts.
  void mark_attempts() { marks_attempts_ = true; }

  // Prints from the aggregated logs what no node can give. The two are as in the query.
  void fall_back_on_aggregated(std::optional<std::string> file, std::optional<std::int64_t> tail);

  // Prints to the end, and returns the job as it then is.
  Result<Json> print_all(Client& client);
  // Whether nothing was missing, of any attempt.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  [[nodiscard]] bool has_printed() const { return !begun_.empty(); }

 private:
  using Source = std::tuple<std::string, std::int64_t, int>;  // Task, attempt, descriptor.

  Result<Json> print_pages(Client& client);
  Result<> print_page(const Json& page);
  Result<> print_chunk(const Json& chunk);
  // Whether the attempt was there.
  Result<bool> print_aggregated(const Json& attempt);
  Result<> mark_attempt(const std::string& task, std::int64_t attempt);
  Result<> print_lines(const Source& source, std::string_view lines);
  Result<> end_attempt(const Json& attempt);
  Result<> tell_of_missing(const Json& attempt, std::string_view note);
  Result<bool> is_wanted(const Json& attempt);

  std::string query_;
  std::optional<std::string> file_;
  std::optional<std::int64_t> tail_;
  bool falls_back_ = false;
  std::optional<AggregatedLogs> aggregated_;
  LatestOutput* latest_ = nullptr;
  ProgressLine* progress_ = nullptr;
  std::function<void(const Json&)> on_end_;

  bool prefix_;
  bool by_line_;  // One task's bytes pass as they are. Several tasks' lines are kept whole.
  std::map<Source, std::string> unfinished_lines_;
  bool is_whole_ = true;
  std::set<std::pair<std::string, std::int64_t>> begun_;  // Tasks' attempts.
  bool marks_attempts_ = false;
  bool is_error_mid_line_ = false;
  std::map<std::string, std::int64_t> marked_attempts_;  // The latest, by task.
};

}  // namespace heddle
