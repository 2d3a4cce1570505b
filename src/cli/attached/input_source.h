#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/error.h"
#include "os/fd.h"

namespace heddle {

// This process's standard input, as a stream for a task. Files, pipes and sockets are looked at
// without being used up, and only what the task has read is then taken. So the rest is left for the
// next command, as in `while read line; do heddle run ...; done < list`.
class InputSource {
 public:
  struct Piece {
    std::string bytes;
    bool is_last = false;
  };

  // Nothing if it is known to be empty, or is a terminal that this process is in the background of.
  // Call before opening anything, since standard input may be closed.
  static std::optional<InputSource> find();

  // The bytes from `offset` on, if there are any yet or the end has come. All before `offset` must
  // have been used up. It does not block.
  Result<std::optional<Piece>> look(std::int64_t offset);
  // The task has read all before `offset`.
  void use_up(std::int64_t offset);
  // Whether look() can still begin at 0.
  [[nodiscard]] bool can_start_over() const { return kept_from_ == 0; }
  [[nodiscard]] bool is_terminal() const { return kind_ == Kind::kTerminal; }

 private:
  enum class Kind : std::uint8_t { kFile, kPipe, kSocket, kTerminal, kDevice };

  [[nodiscard]] Result<std::optional<Piece>> look_in_file(std::int64_t offset) const;
  Result<std::optional<Piece>> look_ahead();
  ssize_t copy_from_pipe(std::string& bytes);

  Kind kind_ = Kind::kFile;
  std::int64_t file_start_ = 0;
  std::int64_t taken_ = 0;  // Out of standard input.
  std::string kept_;        // Those bytes from `kept_from_` on, unless they are a file's.
  std::int64_t kept_from_ = 0;
  bool has_ended_ = false;  // At `taken_`. A terminal says so only once.
  Fd copy_read_;            // The pipe into which a pipe's content is copied.
  Fd copy_write_;
};

}  // namespace heddle
