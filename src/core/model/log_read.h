#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/names.h"

namespace heddle {

enum class Stream : std::uint8_t { kStdout, kStderr };
NAMES_OF(Stream, "stdout", "stderr");

struct LogPiece {
  std::int64_t offset = 0;  // Later than asked for if the cap has dropped what lay between.
  std::string bytes;        // Empty at the present end.
  Stream stream = Stream::kStdout;
};

struct LogWant {
  AttemptId attempt;
  std::int64_t stdout_offset = 0;
  std::int64_t stderr_offset = 0;
  // The most for each stream of an attempt that is being followed. With 0 it is read whole, as far
  // as the budget goes.
  std::int64_t share = 0;
};

// What to read on one node.
struct LogAsk {
  std::vector<LogWant> wants;
  std::int64_t budget = 0;
};

// The answers come in the order of the wants, and stop where the budget ran out.
struct LogRead {
  std::vector<LogPiece> pieces;
  bool at_end = true;
};

}  // namespace heddle
