#pragma once

// How an agent reaches the streams of a task that has a client attached. The supervisor listens
// beside the attempt's file, so the next agent finds it too. Each connection carries one call, as
// a file in memory, so that neither side ever waits for the other to read. An answer is one record.

#include <poll.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "core/model/attachment.h"
#include "os/fd.h"

namespace heddle {

// A supervisor outlasts an upgrade, so members may be added but never changed.
struct StreamCall {
  bool is_attached = true;
  std::int64_t stdout_read = 0;  // The client has all before these two offsets.
  std::int64_t stderr_read = 0;
  std::optional<InputPiece> input;  // Only a call that has this is answered.
};

// The supervisor's end.
class StreamSocket {
 public:
  struct Caller {
    StreamCall call;
    Fd connection;
  };

  static Result<StreamSocket> listen(const std::string& path);

  void add_watches(std::vector<pollfd>& watched) const;
  std::vector<Caller> take_calls();
  static void answer(const Fd& connection, const InputProgress& progress);

 private:
  Fd listener_;
  std::vector<Fd> silent_;  // Connections whose call has not come yet.
};

// The agent's end. It never blocks, and returns the connection, which is readable once answered.
Result<Fd> call_streams(const std::string& path, const StreamCall& call);
std::optional<InputProgress> take_stream_answer(const Fd& connection);

}  // namespace heddle
