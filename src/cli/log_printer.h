#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <tuple>

#include "base/error.h"
#include "cli/attached/latest_output.h"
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

  // Prints to the end, and returns the job as it then is.
  Result<Json> print_all(Client& client);
  // Whether nothing was missing, of any attempt.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

 private:
  using Source = std::tuple<std::string, std::int64_t, int>;  // Task, attempt, descriptor.

  Result<> print_page(const Json& page);
  Result<> print_chunk(const Json& chunk);
  Result<> print_lines(const Source& source, std::string_view lines);
  Result<> end_attempt(const Json& attempt);
  Result<> tell_of_missing(const Json& attempt, std::string_view note);
  Result<bool> is_wanted(const Json& attempt);

  std::string query_;
  LatestOutput* latest_ = nullptr;
  std::function<void(const Json&)> on_end_;

  bool prefix_;
  bool by_line_;  // One task's bytes pass as they are. Several tasks' lines are kept whole.
  std::map<Source, std::string> unfinished_lines_;
  bool is_whole_ = true;
};

}  // namespace heddle
