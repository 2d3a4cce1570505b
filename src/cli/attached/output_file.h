#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace heddle {

// Standard output, where that is a regular file. It remembers who wrote which bytes, so that one
// writer's can be taken out again.
class OutputFile {
 public:
  // A writer is known by the place of its first bytes.
  using Writer = std::size_t;

  // Nothing if standard output is something else.
  static std::optional<OutputFile> find();

  // Whether what is written to `descriptor` goes to this file, as standard error does after 2>&1.
  [[nodiscard]] bool receives(int descriptor) const;
  // Without a writer, the bytes are a new one's, and that is returned.
  Result<Writer> write(std::optional<Writer> writer, int descriptor, std::string_view bytes);
  // Returns false, with nothing changed, if another program has written to the file too.
  Result<bool> take_out(Writer writer);
  // No writer so far will be taken out.
  void settle() { runs_.clear(); }

 private:
  struct Run {
    Writer writer = 0;
    std::int64_t bytes = 0;
  };

  Writer add_run(std::optional<Writer> writer, std::int64_t bytes);
  // Takes in our own notes that have gone to the file, and keeps others out meanwhile.
  [[nodiscard]] std::unique_lock<std::mutex> hold_notes();

  bool has_stderr_ = false;
  std::int64_t note_bytes_ = 0;
  std::vector<Run> runs_;  // They end at `end_`.
  std::int64_t end_ = 0;
};

}  // namespace heddle
