#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "codec/json.h"

namespace heddle {

// "job 7: [#####...............] 120 of 500 done, 3 failed, 8 running, 1m5s".
std::string progress_text(const Json& job);

// A line on standard error that says how far a job is, redrawn by a thread of its own. Unless that
// is a terminal, it writes nothing and starts no thread. Any thread may call it.
class ProgressLine : public std::enable_shared_from_this<ProgressLine> {
 public:
  using Hidden = std::unique_lock<std::recursive_mutex>;

  struct Subject {
    std::string path;  // "/jobs/7".
    std::string suffix;
    bool only_while_pending = false;
  };

  // `dir` is that of --dir.
  explicit ProgressLine(std::optional<std::string> dir);

  // The line first appears a moment later, so that a quick job has none.
  void follow(Subject subject);
  // Erases the line, and keeps it away while the result lives. Write whole lines meanwhile, or
  // end().
  [[nodiscard]] Hidden hide();
  // Erases it for good. Call this before the program exits.
  void end();

 private:
  void keep_drawing();
  void draw(const Json& job);

  const std::optional<std::string> dir_;
  const bool is_on_terminal_;
  std::recursive_mutex mutex_;
  std::optional<Subject> subject_;
  bool is_drawn_ = false;
  bool has_ended_ = false;
};

}  // namespace heddle
