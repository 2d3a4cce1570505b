#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "base/error.h"
#include "client/client.h"
#include "codec/json.h"

namespace heddle {

// Copies a job's logs to this process's standard output and standard error.
class LogPrinter {
 public:
  // `query` is the request's path and parameters, short of the cursor.
  LogPrinter(std::string query, std::int64_t tasks, bool prefix);

  // Prints to the end, and returns the job as it then is.
  Result<Json> print_all(Client& client);

 private:
  using Source = std::tuple<std::string, std::int64_t, int>;  // Task, attempt, descriptor.

  Result<> print_chunk(const Json& chunk);
  Result<> print_lines(const Source& source, std::string_view lines) const;

  std::string query_;

  bool prefix_;
  bool by_line_;  // One task's bytes pass as they are. Several tasks' lines are kept whole.
  std::map<Source, std::string> unfinished_lines_;
};

}  // namespace heddle
