#pragma once

// What passes between a job and the client that is attached to it, such as `heddle run`.

#include <cstdint>
#include <string>

#include "base/ids.h"

namespace heddle {

// Tasks wait for a client that is there, and for none that has gone.
struct AttachmentNews {
  JobId job{};
  bool is_attached = false;
};

// Some of an attempt's standard input. It may be sent twice, since it says where it belongs.
struct InputPiece {
  AttemptId attempt;
  std::int64_t offset = 0;
  std::string bytes;
  bool is_last = false;
};

struct InputProgress {
  std::int64_t received = 0;  // By the task's node.
  std::int64_t read = 0;      // By the task.
  bool is_complete = false;   // The last piece is among those received.
};

}  // namespace heddle
