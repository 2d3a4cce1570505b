#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "cli/attached/output_file.h"
#include "cli/attached/repeat_filter.h"

namespace heddle {

// To standard output or standard error, with that for the place of a failure.
Result<> write_task_output(int descriptor, std::string_view bytes);

// Sees to it that standard output ends up with the output of each task's latest attempt, once and
// whole, and knows when that has failed. A file has an earlier attempt's output taken out of it,
// and a pipe is spared what is repeated. A terminal shows every attempt, since a person reads it.
class LatestOutput {
 public:
  // In a gang, a task that has succeeded may still run again.
  explicit LatestOutput(bool is_gang);

  // Call first for all news of an attempt. Returns false if a later one has taken its place.
  Result<bool> enter(const std::string& task, std::int64_t attempt);
  // What to print of these bytes of standard output.
  std::string filter(const std::string& task, std::string_view bytes);
  Result<> write(const std::string& task, int descriptor, std::string_view bytes);
  void note_missing(const std::string& task) { tasks_.at(task).is_whole = false; }
  void note_success(const std::string& task);

  // Why the output is not what it should be, if it is not. Call when the job has succeeded.
  [[nodiscard]] std::optional<Error> find_flaw();

 private:
  struct Task {
    std::int64_t attempt = 0;
    bool is_whole = true;
    RepeatFilter repeats;
    std::optional<OutputFile::Writer> writer;
    bool is_stuck_in_file = false;  // An earlier attempt's output could not be taken out.
  };

  void judge(const std::string& name, const Task& task);

  bool is_gang_;
  bool is_device_;
  std::optional<OutputFile> file_;
  std::map<std::string, Task> tasks_;
  std::optional<Error> flaw_;
};

}  // namespace heddle
